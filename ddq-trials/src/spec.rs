//! Random graphs as plain data. The build script reads this file too, so it stands alone.
//!
//! Each graph is deterministic: where an object has two writers, the connections order them.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Number,
    Flag,
    /// Not `Copy`, and counted when it is made and dropped.
    Owned,
}

/// The operators of `operators.rs`, and four standard ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Count,
    Burst,
    Spread,
    Scatter,
    Split,
    Start,
    Plain,
    Scramble,
    Join,
    Risky,
    Noted,
    Slow,
    Sink,
    Total,
    Test,
    Below,
    Next,
    Batch,
    Gather,
    Wrap,
    Peek,
    Unwrap,
    Bump,
    Polish,
    Sieve,
    Refill,
    Triangle,
    Halve,
    Fork,
    Take(i32),
    Last,
    Filter,
    Branch,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub ty: Type,
    pub value: Option<u64>,
    /// Set on the first value of a loop.
    pub consumable: bool,
    pub depth: u32,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    pub after: Option<usize>,
    pub capacity: u32,
}

/// Object 0 is a parameter.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    pub objects: Vec<Object>,
    pub nodes: Vec<Node>,
    pub shares: Vec<(usize, usize)>,
    pub result: usize,
}

impl Kind {
    /// Whether it takes the trial and its own number before its other inputs.
    pub fn is_traced(self) -> bool {
        use Kind::*;
        !matches!(
            self,
            Plain | Below | Next | Triangle | Halve | Take(_) | Last | Filter | Branch
        )
    }

    /// Whether it can write several values for one input.
    pub fn is_generator(self) -> bool {
        use Kind::*;
        matches!(self, Count | Burst | Spread | Scatter | Split)
    }

    /// Whether it writes one constant, at its end.
    pub fn is_total(self) -> bool {
        matches!(self, Self::Last | Self::Gather)
    }

    /// Whether it logs what it reads.
    pub fn is_logged(self) -> bool {
        matches!(self, Self::Noted | Self::Slow | Self::Sink)
    }
}

/// An object that later operators may read.
#[derive(Clone, Copy)]
struct Source {
    object: usize,
    /// Streams with one clock are in step, so joining them cannot deadlock. 0 is for constants.
    clock: usize,
}

struct Generator {
    rng: Rng,
    spec: Spec,
    numbers: Vec<Source>,
    longest: u64,
}

impl Spec {
    /// A graph whose streams have up to `longest` items.
    pub fn random(seed: u64, longest: u64) -> Self {
        let mut generator = Generator::new(seed, longest);
        let most = if generator.rng.u32(..8) == 0 { 60 } else { 12 };
        if generator.rng.u32(..8) > 0 {
            generator.source();
        }
        for _ in 0..generator.rng.u32(1..most) {
            generator.grow();
        }
        generator.finish()
    }

    /// A graph without loops or storages, in which everything fires at most once.
    pub fn fire_once(seed: u64) -> Self {
        let mut generator = Generator::new(seed, 0);
        let most = if generator.rng.u32(..4) == 0 { 60 } else { 12 };
        for _ in 0..generator.rng.u32(2..most) {
            generator.grow_once();
        }
        generator.finish()
    }

    pub fn readers(&self, object: usize) -> impl Iterator<Item = usize> {
        (0..self.nodes.len())
            .filter(move |&node| self.nodes[node].reads().any(|read| read == object))
    }
}

impl Node {
    pub fn reads(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().copied().chain(self.after)
    }
}

impl Generator {
    fn new(seed: u64, longest: u64) -> Self {
        let mut generator = Self {
            rng: Rng::with_seed(seed),
            spec: Spec::default(),
            numbers: Vec::new(),
            longest,
        };
        let parameter = generator.object(Type::Number);
        generator.offer(parameter, 0);
        generator
    }

    fn object(&mut self, ty: Type) -> usize {
        self.spec.objects.push(Object {
            ty,
            value: None,
            consumable: false,
            depth: 1,
        });
        self.spec.objects.len() - 1
    }

    fn literal(&mut self, value: u64, consumable: bool) -> usize {
        let object = self.object(Type::Number);
        self.spec.objects[object].value = Some(value);
        self.spec.objects[object].consumable = consumable;
        object
    }

    fn connect(&mut self, kind: Kind, inputs: &[usize], outputs: &[usize]) -> &mut Node {
        self.spec.nodes.push(Node {
            kind,
            inputs: inputs.to_vec(),
            outputs: outputs.to_vec(),
            after: None,
            capacity: 1,
        });
        self.spec.nodes.last_mut().expect("it was just pushed")
    }

    fn add(&mut self, kind: Kind, inputs: &[usize], ty: Type) -> usize {
        let output = self.object(ty);
        self.connect(kind, inputs, &[output]);
        output
    }

    fn offer(&mut self, object: usize, clock: usize) {
        if clock > 0 && self.rng.u32(..10) == 0 {
            self.spec.objects[object].depth = self.rng.u32(2..6);
        }
        self.numbers.push(Source { object, clock });
    }

    /// Offers the output of an operator that changes the number of values.
    fn offer_anew(&mut self, object: usize) {
        self.offer(object, object);
    }

    /// Mostly a recent one, so that graphs grow long.
    fn pick(&mut self) -> Source {
        let back = self
            .rng
            .usize(..self.numbers.len())
            .min(self.rng.usize(..self.numbers.len()));
        self.numbers[self.numbers.len() - 1 - if self.rng.bool() { 0 } else { back }]
    }

    fn pick_stream(&mut self) -> Source {
        let picked = self.pick();
        if picked.clock > 0 {
            picked
        } else {
            self.source()
        }
    }

    /// Mostly one that is in step with `with`.
    fn pick_partner(&mut self, with: Source) -> Source {
        let mut in_step = self.numbers.clone();
        if self.rng.u32(..8) > 0 {
            in_step.retain(|other| other.clock == with.clock || other.clock == 0);
        }
        in_step[self.rng.usize(..in_step.len())]
    }

    fn length(&mut self) -> u64 {
        let most = if self.rng.u32(..4) == 0 {
            4
        } else {
            self.longest
        };
        self.rng.u64(..=most)
    }

    fn source(&mut self) -> Source {
        let length = self.length();
        let length = self.literal(length, false);
        let items = self.add(Kind::Count, &[length], Type::Number);
        self.offer_anew(items);
        self.numbers[self.numbers.len() - 1]
    }

    fn grow(&mut self) {
        match self.rng.u32(..34) {
            0..=8 => self.map(),
            9..=12 => self.join(),
            13..=15 => self.select(),
            16..=19 => self.reshape(),
            20..=23 => self.own(true),
            24..=27 => self.a_loop(),
            28 => drop(self.source()),
            29..=32 => self.pipeline(),
            _ => self.sink(),
        }
    }

    fn grow_once(&mut self) {
        use Kind::*;
        match self.rng.u32(..30) {
            0..=14 => {
                let kinds = [Plain, Scramble, Noted, Noted, Noted, Risky, Fork, Fork];
                let kind = match self.rng.u32(..16) {
                    0 => Halve,
                    _ => kinds[self.rng.usize(..kinds.len())],
                };
                // Any earlier value, so that these graphs grow wide.
                let x = self.numbers[self.rng.usize(..self.numbers.len())];
                let after = (self.rng.u32(..8) == 0).then(|| self.pick().object);
                let y = self.object(Type::Number);
                self.connect(kind, &[x.object], &[y]).after = after;
                self.offer(y, 0);
            }
            15..=21 => self.join(),
            22..=27 => self.own(false),
            28 => self.select(),
            _ => self.sink(),
        }
    }

    fn map(&mut self) {
        use Kind::*;
        let kinds = [
            Plain, Plain, Plain, Scramble, Scramble, Scramble, Scramble, Noted, Noted, Total,
            Risky, Slow, Triangle,
        ];
        let kind = kinds[self.rng.usize(..kinds.len())];
        let x = if kind == Total {
            self.pick_stream()
        } else {
            self.pick()
        };
        let y = self.object(Type::Number);
        let after = (x.clock > 0 && self.rng.u32(..12) == 0).then(|| self.pick_partner(x).object);
        let capacity = if matches!(kind, Scramble | Triangle) && self.rng.u32(..6) == 0 {
            3
        } else {
            1
        };
        let node = self.connect(kind, &[x.object], &[y]);
        (node.after, node.capacity) = (after, capacity);
        self.offer(y, x.clock);
    }

    fn join(&mut self) {
        let a = self.pick();
        let b = self.pick_partner(a);
        let y = self.add(Kind::Join, &[a.object, b.object], Type::Number);
        self.offer(y, a.clock.max(b.clock));
    }

    fn select(&mut self) {
        let x = self.pick();
        let tested = self.pick_partner(x);
        let flag = self.add(Kind::Test, &[tested.object], Type::Flag);
        let (kind, outputs) = if self.rng.bool() {
            (Kind::Filter, 1)
        } else {
            (Kind::Branch, 2)
        };
        let outputs: Vec<_> = (0..outputs).map(|_| self.object(Type::Number)).collect();
        self.connect(kind, &[flag, x.object], &outputs);
        for output in outputs {
            self.offer(
                output,
                if x.clock.max(tested.clock) == 0 {
                    0
                } else {
                    output
                },
            );
        }
    }

    fn reshape(&mut self) {
        let take = Kind::Take(self.length() as i32);
        let kind = [
            take,
            take,
            Kind::Last,
            Kind::Batch,
            Kind::Burst,
            Kind::Halve,
            Kind::Spread,
            Kind::Gather,
        ][self.rng.usize(..8)];
        let x = self.pick_stream();
        let y = self.add(kind, &[x.object], Type::Number);
        self.offer(y, if kind.is_total() { 0 } else { y });
    }

    /// A value that is not `Copy` goes through some stages, and is looked at on the way.
    fn own(&mut self, may_store: bool) {
        let x = self.pick();
        let first = if may_store && self.rng.u32(..4) == 0 {
            Kind::Refill
        } else {
            Kind::Wrap
        };
        let mut value = self.add(first, &[x.object], Type::Owned);
        let shared = may_store && self.rng.u32(..4) == 0;
        let stages = self.rng.u32(..3);
        for stage in 0..=stages {
            if self.rng.bool() || (stage == stages && shared) {
                let seen = self.add(Kind::Peek, &[value], Type::Number);
                self.offer(seen, x.clock);
            }
            if stage < stages {
                let before = value;
                value = self.add(Kind::Bump, &[before], Type::Owned);
                self.spec.shares.extend(shared.then_some((before, value)));
            }
        }
        if !shared {
            let y = self.add(Kind::Unwrap, &[value], Type::Number);
            self.offer(y, x.clock);
        }
    }

    /// Pure stages on values that are not `Copy`, which may change their number.
    fn pipeline(&mut self) {
        use Kind::*;
        let x = self.pick_stream();
        let first = if self.rng.bool() { Scatter } else { Wrap };
        let mut value = self.add(first, &[x.object], Type::Owned);
        let mut clock = if first == Wrap { x.clock } else { value };
        for _ in 0..self.rng.u32(..4) {
            let kind = [Peek, Polish, Sieve][self.rng.usize(..3)];
            if kind == Peek {
                let seen = self.add(Peek, &[value], Type::Number);
                self.offer(seen, clock);
            } else {
                value = self.add(kind, &[value], Type::Owned);
                clock = if kind == Sieve { value } else { clock };
            }
        }
        let last = [Peek, Unwrap, Unwrap, Split][self.rng.usize(..4)];
        let y = self.add(last, &[value], Type::Number);
        self.offer(y, if last == Split { y } else { clock });
        if self.rng.u32(..3) == 0 {
            let total = self.add(Gather, &[y], Type::Number);
            self.offer(total, 0);
        }
    }

    fn a_loop(&mut self) {
        let first = self.rng.u64(..3);
        let turn = if self.rng.bool() {
            self.literal(first, true)
        } else {
            let first = self.literal(first, false);
            self.add(Kind::Start, &[first], Type::Number)
        };
        match self.rng.u32(..3) {
            0 => {
                let x = self.pick_stream();
                self.connect(Kind::Join, &[turn, x.object], &[turn]);
                self.offer_anew(turn);
            }
            1 => {
                let count = self.length() as i32;
                self.connect(Kind::Scramble, &[turn], &[turn]);
                let taken = self.add(Kind::Take(count), &[turn], Type::Number);
                self.offer_anew(taken);
            }
            _ => {
                let limit = self.length();
                let limit = self.literal(limit, false);
                let flag = self.add(Kind::Below, &[turn, limit], Type::Flag);
                let (again, end) = (self.object(Type::Number), self.object(Type::Number));
                self.connect(Kind::Branch, &[flag, turn], &[again, end]);
                self.connect(Kind::Next, &[again], &[turn]);
                self.offer_anew(end);
                self.offer_anew(again);
            }
        }
    }

    fn sink(&mut self) {
        let x = self.pick();
        self.connect(Kind::Sink, &[x.object], &[]);
    }

    fn finish(mut self) -> Spec {
        for Source { object, .. } in self.numbers.clone() {
            if self.spec.readers(object).next().is_none() && self.rng.u32(..8) > 0 {
                self.connect(Kind::Sink, &[object], &[]);
            }
        }
        self.spec.result = self.pick().object;
        // The order of the connections must not matter, but that of the flow has fast paths to test too.
        if self.rng.u32(..4) > 0 {
            self.rng.shuffle(&mut self.spec.nodes);
        }
        self.spec
    }
}
