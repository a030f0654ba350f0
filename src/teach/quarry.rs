//! From the name that a user gives to the target that it means.

use std::sync::Arc;

use anyhow::Result;

use super::{Lesson, Store};
use crate::net::Net;
use crate::target::Target;

/// What a robot looks for: a target and, if it was taught, the lesson that a log needs to learn it again.
#[derive(Clone, Debug)]
pub struct Quarry {
    pub target: Target,
    pub lesson: Option<Arc<Lesson>>,
}

impl Quarry {
    pub fn learn(net: &Net, lesson: Lesson) -> Result<Self> {
        Ok(Self { target: lesson.learn(net)?, lesson: Some(Arc::new(lesson)) })
    }
}

impl From<Target> for Quarry {
    fn from(target: Target) -> Self {
        Self { target, lesson: None }
    }
}

/// What `--target NAME` means: [`Store::resolve`] in the user's store. With no home, there are only built-in names.
pub fn resolve(net: &Net, name: &str) -> Result<Quarry> {
    match Store::user() {
        Ok(store) => store.resolve(net, name),
        Err(_) => Target::resolve(name, net.metadata()).map(Quarry::from),
    }
}

impl Store {
    /// A taught name comes first, so that it keeps its meaning if a later release has a built-in one like it.
    pub fn resolve(&self, net: &Net, name: &str) -> Result<Quarry> {
        if let Ok(name) = name.parse()
            && let Some(lesson) = self.find(&name)?
        {
            return Quarry::learn(net, lesson);
        }
        let taught = if Target::is_built_in(name) { Vec::new() } else { self.list()? };
        let taught: Vec<_> = taught.iter().map(|listing| listing.name.as_str()).collect();
        Target::resolve_beside(name, net.metadata(), &taught).map(Quarry::from)
    }
}
