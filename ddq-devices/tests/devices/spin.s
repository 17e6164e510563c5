spin: j spin
