//! Every value is dropped once, however a run ends. Each holds a clone of one `Arc`.

use std::sync::Arc;

use ddq_core::{Builder, Graph, Object, Ref, ddq_op};
use ddq_ops::{branch, last, take};

use crate::common::settings;

struct Item {
    number: i32,
    _owner: Arc<()>,
}

#[ddq_op]
fn items(owner: &Arc<()>) -> impl Iterator<Item = Item> + use<> {
    let owner = owner.clone();
    (0..20).map(move |number| Item {
        number,
        _owner: owner.clone(),
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Finish,
    Fail,
    Panic,
}

fn trip(item: &Item, ending: Ending) -> Result<(), &'static str> {
    match (item.number, ending) {
        (7, Ending::Fail) => Err("tripped"),
        // Unlike `panic!`, this prints nothing.
        (7, Ending::Panic) => std::panic::resume_unwind(Box::new("tripped")),
        _ => Ok(()),
    }
}

#[ddq_op]
fn taken(item: Item, ending: Ending) -> Result<Item, &'static str> {
    trip(&item, ending).map(|()| item)
}

#[ddq_op]
fn in_place(item: &mut Item, ending: Ending) -> Result<(), &'static str> {
    trip(item, ending)
}

#[ddq_op]
fn delayed(
    item: Item,
    ending: Ending,
    #[state] held: &mut Option<Item>,
) -> Result<Option<Item>, &'static str> {
    trip(&item, ending)?;
    Ok(held.replace(item))
}

#[ddq_op]
fn repeated(item: Item, ending: Ending) -> impl Iterator<Item = Result<Item, &'static str>> {
    (0..2).map(move |turn| {
        trip(&item, if turn == 1 { ending } else { Ending::Finish })?;
        Ok(Item {
            number: item.number,
            _owner: item._owner.clone(),
        })
    })
}

#[ddq_op]
fn reused(item: &Item, ending: Ending, #[out] copy: &mut Vec<Item>) -> Result<(), &'static str> {
    *copy = vec![Item {
        number: item.number,
        _owner: item._owner.clone(),
    }];
    trip(item, ending)
}

type Stage = fn(&mut Builder, (Object<Item>, Object<Ending>)) -> Object<Item>;

/// `stage`, then a queue, a branch with an unread side, an early end and a final emission.
fn around(stage: Stage) -> Graph<(Ref<Arc<()>>, Ending), Item> {
    let mut b = Builder::new();
    let (owner, ending, enough) = (b.object(), b.object(), b.constant(9));
    let source = b.add(items::op(), owner);
    let item = stage(&mut b, (source, ending));
    b.depth(item, 3);
    let even = b.map(|item: &Item| item.number % 2 == 0, item);
    let (kept, _) = b.add(branch::op(), (even, item));
    let first = b.add(take::op(), (kept, enough));
    let result = b.add(last::op(), first);
    b.finish((owner.borrowed(), ending), result)
}

#[test]
fn every_kind_of_operator_drops_its_values_once() {
    let stages: [(&str, Stage, i32); 5] = [
        ("taken", |b, inputs| b.add(taken::op(), inputs), 16),
        ("in place", |b, inputs| b.add(in_place::op(), inputs), 16),
        ("state", |b, inputs| b.add(delayed::op(), inputs), 16),
        ("generator", |b, inputs| b.add(repeated::op(), inputs), 8),
        (
            "reused",
            |b, inputs| {
                let list = b.add(reused::op(), inputs);
                b.map(|mut list: Vec<Item>| list.remove(0), list)
            },
            16,
        ),
    ];
    for (name, stage, expected) in stages {
        let graph = around(stage);
        for ending in [Ending::Finish, Ending::Fail, Ending::Panic] {
            for options in settings() {
                let owner = Arc::new(());
                // Spare counts make a second drop a wrong number, not a crash.
                let spare = vec![owner.clone(); 100];
                match graph.run_with((&owner, ending), &options) {
                    Ok(item) => {
                        assert_eq!((ending, item.number), (Ending::Finish, expected), "{name}")
                    }
                    Err(error) => assert!(
                        ending != Ending::Finish && error.to_string().contains("tripped"),
                        "{name}: {error}"
                    ),
                }
                assert_eq!(
                    Arc::strong_count(&owner),
                    spare.len() + 1,
                    "{name}, {ending:?}, {options:?}"
                );
            }
        }
    }
}

#[test]
fn an_argument_is_dropped_when_the_graph_does_not_load() {
    let mut b = Builder::new();
    let (owner, unwritten) = (b.object::<Arc<()>>(), b.object::<i32>());
    b.connect(|_: Arc<()>, _: i32| {}, (owner, unwritten), ());
    let argument = Arc::new(());
    b.finish(owner, ()).run(argument.clone()).unwrap_err();
    assert_eq!(Arc::strong_count(&argument), 1);
}
