#!/bin/sh
# A stand-in for a simulation. It takes $2 seconds to find the doubling time at a growth rate of $1.
sleep "$2"
awk -v rate="$1" 'BEGIN { if (rate <= 0) exit 3; printf "%.2f\n", log(2) / log(1 + rate) }'
