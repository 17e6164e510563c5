//! The properties that say how an operator's firings are ordered, remembered and rescued from failure.

use std::any::TypeId;
use std::sync::Arc;
use std::time::Duration;

use super::{Body, CALL, Draft, NodeId, ObjectId};
use crate::base::intern;
use crate::graph::rules::Repetition;
use crate::operator::error::{Error, Problem};
use crate::operator::kernel::Outcome;
use crate::operator::memo::Memoable;
use crate::operator::signature::{Access, Fill, Output, Placement, Signature};
use crate::operator::supervised::{Attempts, Catcher, Show, Supervised};

/// One such property, with its value.
#[derive(Clone, Copy, Debug)]
pub enum Setting {
    Ordered(bool),
    Retry(u32),
    Backoff(Duration),
    Timeout(Duration),
    /// The object's type is `Error` or `String`.
    Error(ObjectId),
    Memo(bool),
}

impl Setting {
    /// The properties whose values are literals.
    pub const LITERAL: [&str; 5] = ["ordered", "retry", "backoff", "timeout", "memo"];

    /// One of those. `value` is 1 for `TRUE`, 0 for `FALSE`, and `None` for what is no number.
    ///
    /// # Errors
    /// What the value must be.
    pub fn new(name: &str, value: Option<f64>) -> Result<Self, String> {
        let flag = value
            .filter(|&it| it == 0.0 || it == 1.0)
            .map(|it| it == 1.0);
        let count = value.filter(|&it| f64::from(it as u32) == it);
        let time = value.and_then(|it| Duration::try_from_secs_f64(it).ok());
        let (setting, kind) = match name {
            "ordered" => (flag.map(Self::Ordered), "`TRUE` or `FALSE`"),
            "memo" => (flag.map(Self::Memo), "`TRUE` or `FALSE`"),
            "retry" => (
                count.map(|it| Self::Retry(it as u32)),
                "a whole number from 0",
            ),
            "backoff" => (time.map(Self::Backoff), "a number of seconds from 0"),
            _ => (time.map(Self::Timeout), "a number of seconds above 0"),
        };
        setting.ok_or_else(|| format!("`{name}` must be {kind}"))
    }
}

/// What a node has been given. In a finished graph with nothing left to expand, only calls have one.
#[derive(Clone, Default)]
pub(crate) struct Policy {
    pub(crate) attempts: Attempts,
    /// Whether `retry` was set, if only to 0.
    has_retry: bool,
    /// The object of `error`, until that is the node's last output and it `catches`.
    error: Option<ObjectId>,
    catches: bool,
    pub(crate) memo: bool,
    pub(crate) types: Vec<Memoable>,
}

static CALL_THAT_CATCHES: Signature = Signature {
    catches: true,
    ..CALL
};

impl Draft {
    /// Sets a property. One that cannot work for this operator is a load error.
    pub fn set(&mut self, node: NodeId, setting: Setting) {
        if let Setting::Ordered(ordered) = setting {
            return self.set_ordered(node, ordered);
        }
        let policy = self.policies.entry(node).or_default();
        match setting {
            Setting::Ordered(_) => {}
            Setting::Retry(retry) => (policy.attempts.retry, policy.has_retry) = (retry, true),
            Setting::Backoff(backoff) => policy.attempts.backoff = backoff,
            Setting::Timeout(timeout) => policy.attempts.timeout = Some(timeout),
            Setting::Error(object) => policy.error = Some(object),
            Setting::Memo(memo) => policy.memo = memo,
        }
    }

    /// Tells a `memo` call how to compare or clone some types. It knows those of scripts' literals.
    pub fn add_memo_types(&mut self, node: NodeId, types: &[Memoable]) {
        self.policies.entry(node).or_default().types.extend(types);
    }

    /// Completes the connections, and wraps each kernel that has a policy. Calls are left to `lower`,
    /// since it takes their callees to tell how they read their inputs.
    pub(super) fn complete(&mut self) {
        let mut policies = std::mem::take(&mut self.policies);
        for (&node, policy) in &mut policies {
            if let Some(object) = policy.error.take() {
                self.add_output(node, object);
                policy.catches = true;
            }
        }
        self.resolve_aliases();
        if self.nested.len() > 0 {
            return self.policies = policies;
        }
        let catches = policies.values().any(|policy| policy.catches);
        let items = if catches { self.items() } else { Vec::new() };
        for (node, policy) in policies {
            let mut operator = self.operator_of(node).clone();
            let is_call = matches!(operator.body, Body::Call(_));
            if !policy.attempts.backoff.is_zero() && !policy.has_retry {
                self.refuse(node, "has a `backoff` but no `retry`", "set `retry` too");
            } else if policy.attempts.timeout.is_some_and(|time| time.is_zero()) {
                self.refuse(node, "has a `timeout` of 0", "leave it out for no limit");
            } else if self.ports_of(node).outputs.len() + 2 > Outcome::LAST_SEPARATE_OUTPUT {
                self.refuse(
                    node,
                    "has too many outputs for these properties",
                    "gather some in one value",
                );
            } else if policy.memo && !is_call {
                let remedy = "put it in a graph of its own, and call that with `:=`";
                self.refuse(node, "is not a call, so it cannot have `memo`", remedy);
            }
            if !is_call {
                self.supervise(node, policy.attempts, policy.catches.then_some(&items));
                continue;
            }
            if policy.catches {
                operator.signature = &CALL_THAT_CATCHES;
                self.replace_operator(node, operator);
            }
            self.policies.insert(node, policy);
        }
    }

    fn refuse(&mut self, node: NodeId, fault: &str, remedy: &str) {
        let problem = Problem::new(format!("`{}` {fault}", self.node_name(node)));
        self.fault(problem.at(self.node_origin(node), "used here").help(remedy));
    }

    /// Wraps a node's kernel. If the node has an output more, for `error`, then `items` is given.
    pub(crate) fn supervise(&mut self, node: NodeId, attempts: Attempts, items: Option<&[bool]>) {
        let catches = items.is_some();
        let operator = self.operator_of(node).clone();
        let (Body::Kernel(inner), signature) = (operator.body, operator.signature) else {
            unreachable!("a call becomes a kernel first")
        };
        if attempts.retry == 0 && attempts.timeout.is_none() && !catches {
            return;
        }
        if let Some((fault, remedy)) = self.obstacle(node, attempts, catches) {
            self.refuse(node, &fault, remedy);
        }
        let ports = self.ports_of(node);
        let outputs = &ports.outputs[..ports.outputs.len() - usize::from(catches)];
        let fresh = (outputs.iter().enumerate())
            .map(|(index, &it)| {
                (signature.fill(index) == Some(Fill::Fresh)).then(|| *self.type_of(it))
            })
            .collect();
        let kernel = Supervised {
            inner,
            signature,
            attempts,
            catcher: items.map(|items| self.catcher(node, items)),
            fresh,
        };
        let mut wrapped = Signature {
            can_fail: true,
            foldable: false,
            splitter: None,
            ..*signature
        };
        // Waiting must not hold up a worker.
        if wrapped.placement == Placement::Pool && attempts.retry > 0 && !attempts.backoff.is_zero()
        {
            wrapped.placement = Placement::Blocking;
        }
        if catches {
            wrapped = catching(wrapped, outputs.len());
        }
        // SAFETY: the wrapper keeps to this signature, or else a fault has been recorded.
        unsafe { self.replace_kernel(node, intern::one(wrapped), Arc::new(kernel)) };
    }

    /// Why a node cannot be supervised, and the remedy.
    fn obstacle(
        &self,
        node: NodeId,
        attempts: Attempts,
        catches: bool,
    ) -> Option<(String, &'static str)> {
        let (signature, ports) = (self.signature_of(node), self.ports_of(node));
        let mut inputs =
            (ports.inputs.iter().enumerate()).map(|(index, &it)| (signature.access(index), it));
        let is_text_or_error = |&object: &ObjectId| {
            [TypeId::of::<Error>(), TypeId::of::<String>()].contains(&self.type_of(object).id())
        };
        let (fault, remedy) = if signature.divisible != 0
            || (inputs.clone()).any(|(access, _)| matches!(access, Some(Access::InPlace(_))))
        {
            (
                "works in place, so it cannot have `retry`, `timeout` or `error`",
                "a failure would leave the value half changed; let it give a new one",
            )
        } else if attempts.timeout.is_some()
            && !signature.stoppable
            && signature.placement != Placement::Async
        {
            (
                "cannot be stopped, so it cannot have a `timeout`",
                "a timeout needs a program, a `:=` call, an `async fn`, or a function that takes a `&Context`",
            )
        } else if attempts.retry > 0 && signature.generator {
            (
                "is a generator, so it cannot have `retry`",
                "starting again would repeat its items; retry a `:=` call that uses them up",
            )
        } else if attempts.retry > 0
            && let Some((_, taken)) =
                inputs.find(|&(access, it)| access == Some(Access::Take) && !self.type_of(it).copy)
        {
            let (name, ty) = (self.object_name(taken), self.type_of(taken).name());
            let fault = format!(
                "cannot have `retry`, because its first attempt takes `{name}`, and `{ty}` is not `Copy`"
            );
            return Some((fault, "borrow it as `&T`"));
        } else if !catches {
            return None;
        } else if signature.writes_once || (signature.generator && signature.stateful) {
            (
                "cannot go on after a failure, so it cannot have `error`",
                "set it on a `:=` call that has this operator inside",
            )
        } else if !ports.outputs.last().is_some_and(is_text_or_error) {
            (
                "sends its failures to an object of another type",
                "that is `Error` in Rust, and `std/str` in a script",
            )
        } else {
            return None;
        };
        Some((fault.to_owned(), remedy))
    }

    /// Which objects change with the items of a generator. Only those are shown in a failure: the
    /// rest say nothing about which firing it was, and may be secrets. None is a lent slice.
    pub(crate) fn items(&self) -> Vec<bool> {
        let mut readers = vec![Vec::new(); self.objects.len()];
        for node in self.node_ids() {
            (self.ports_of(node).inputs.iter()).for_each(|input| readers[input.index()].push(node));
        }
        let mut pending = Vec::from_iter(
            self.node_ids()
                .filter(|&node| self.signature_of(node).generator),
        );
        let mut items = vec![false; self.objects.len()];
        while let Some(node) = pending.pop() {
            let signature = self.signature_of(node);
            if signature.writes_once || self.nodes[node.index()].repetition == Repetition::Once {
                continue;
            }
            for output in self.ports_of(node).outputs {
                items[output.index()] = true;
                pending.append(&mut readers[output.index()]);
            }
        }
        items
    }

    fn catcher(&self, node: NodeId, items: &[bool]) -> Catcher {
        let (signature, ports) = (self.signature_of(node), self.ports_of(node));
        let shown = ports
            .inputs
            .iter()
            .enumerate()
            .filter_map(|(index, &input)| {
                let is_left = match signature.access(index)? {
                    Access::Borrow | Access::View => true,
                    Access::Take => self.type_of(input).copy,
                    Access::InPlace(_) | Access::Wait => false,
                };
                let is_shown = is_left && items[input.index()] && !signature.is_optional(index);
                Some((index, show(self.type_of(input).id()).filter(|_| is_shown)?))
            });
        let mut origin = self.node_origin(node).clone();
        origin.name = self.node_name(node).to_owned().into();
        let as_text = |&it: &ObjectId| self.type_of(it).id() == TypeId::of::<String>();
        Catcher {
            origin,
            shown: shown.collect(),
            as_text: ports.outputs.last().is_some_and(as_text),
        }
    }
}

/// `signature` with this many outputs, and then one for its failures.
fn catching(signature: Signature, outputs: usize) -> Signature {
    let further = signature.more_outputs.map(|fill| Output { name: "", fill });
    let missing = outputs.saturating_sub(signature.outputs.len());
    let error = Output {
        name: "error",
        fill: Fill::Fresh,
    };
    let outputs = (signature.outputs.iter().copied())
        .chain(further.into_iter().cycle().take(missing))
        .chain([error]);
    Signature {
        outputs: intern::one(Vec::from_iter(outputs)),
        more_outputs: None,
        catches: true,
        optional: if signature.can_skip {
            signature.optional
        } else {
            Some(0)
        },
        can_skip: true,
        selects: false,
        ..signature
    }
}

/// How to write out a number or a text.
fn show(ty: TypeId) -> Option<Show> {
    const LONGEST: usize = 200;
    unsafe fn debug<T: std::fmt::Debug>(value: *const u8) -> String {
        // SAFETY: the caller passes a `T`.
        let text = format!("{:?}", unsafe { &*value.cast::<T>() });
        match text.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }
    macro_rules! first_of {
        ($($t:ty)*) => { None$(.or((ty == TypeId::of::<$t>()).then_some(debug::<$t> as Show)))* };
    }
    first_of!(String &str &String std::path::PathBuf bool f64 f32 i64 i32 u64 u32 usize)
}
