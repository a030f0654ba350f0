//! All that a target was taught from.

use std::fmt;

use anyhow::{Result, bail, ensure};
use fovea_net::Net;
use serde::Serialize;

use super::{Example, Name, Role, learn};
use crate::target::Target;

/// The most examples of one target, of both roles together. Each is learnt again at every start.
pub const MAX_EXAMPLES: usize = 64;

/// A name and its examples, of which at least one shows the target. It depends on no model.
#[derive(Clone, Debug, PartialEq)]
pub struct Lesson {
    pub name: Name,
    examples: Vec<Example>,
}

/// How many examples of each role a lesson has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Count {
    pub examples: usize,
    pub counter_examples: usize,
}

impl Lesson {
    /// An example that comes twice is kept once.
    pub fn new(name: Name, examples: impl IntoIterator<Item = Example>) -> Result<Self> {
        let mut kept = Vec::<Example>::new();
        for example in examples {
            let is_same = |it: &Example| (it.at, it.radius, &it.crop) == (example.at, example.radius, &example.crop);
            match kept.iter().position(is_same) {
                None => kept.push(example),
                Some(index) if kept[index].role == example.role => {}
                Some(index) => bail!(
                    "one patch cannot be both an example and a counter-example of {name}; if the first was a mistake, \
                     take it back with `fovea-edge targets remove NAME --example {}`",
                    index + 1
                ),
            }
            ensure!(
                kept.len() <= MAX_EXAMPLES,
                "{name} would have over {MAX_EXAMPLES} examples; `fovea-edge targets remove NAME --example N` drops one"
            );
        }
        ensure!(
            kept.iter().any(|example| example.role == Role::Target),
            "{name} needs an example of the target itself; counter-examples alone teach nothing"
        );
        Ok(Self { name, examples: kept })
    }

    /// In the order in which they were taught.
    pub fn examples(&self) -> &[Example] {
        &self.examples
    }

    pub fn into_examples(self) -> Vec<Example> {
        self.examples
    }

    pub fn count(&self) -> Count {
        self.examples.iter().map(|example| example.role).collect()
    }

    pub fn learn(&self, net: &Net) -> Result<Target> {
        learn(net, self.name.as_str(), &self.examples)
    }
}

impl FromIterator<Role> for Count {
    fn from_iter<I: IntoIterator<Item = Role>>(roles: I) -> Self {
        let (targets, counters): (Vec<_>, Vec<_>) = roles.into_iter().partition(|&role| role == Role::Target);
        Self { examples: targets.len(), counter_examples: counters.len() }
    }
}

/// Such as "2 examples and 1 counter-example".
impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count| if count == 1 { "" } else { "s" };
        write!(f, "{} example{}", self.examples, plural(self.examples))?;
        match self.counter_examples {
            0 => Ok(()),
            count => write!(f, " and {count} counter-example{}", plural(count)),
        }
    }
}

impl Example {
    /// Fails if it cannot be learnt. Ask before storing it, since one such example would spoil its whole target.
    pub fn rehearse(&self, net: &Net, name: &Name) -> Result<()> {
        learn(net, name.as_str(), &[Self { role: Role::Target, ..self.clone() }]).map(drop)
    }
}

impl Role {
    /// What people are told that such an example is.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Target => "example",
            Self::Counter => "counter-example",
        }
    }
}
