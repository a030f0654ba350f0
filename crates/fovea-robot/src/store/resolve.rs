//! From the name that a user gives to the target that it means.

use anyhow::Result;
use fovea_net::Net;
use fovea_track::ignore::IgnoreList;
use fovea_track::target::Target;
use fovea_track::teach::ResolvedTarget;

use super::Store;

/// What `--target NAME` means: [`Store::resolve`] in the user's store. With no home, there are only built-in names.
pub fn resolve(net: &Net, name: &str) -> Result<ResolvedTarget> {
    match Store::user() {
        Ok(store) => store.resolve(net, name),
        Err(_) => Target::resolve(name, net.metadata()).map(ResolvedTarget::from),
    }
}

/// The user's list. With no home, it is empty.
pub fn ignored() -> Result<IgnoreList> {
    Store::user().map_or_else(|_| Ok(IgnoreList::default()), |store| store.ignored())
}

impl Store {
    /// With the things that it is to ignore.
    pub fn resolve(&self, net: &Net, name: &str) -> Result<ResolvedTarget> {
        let ResolvedTarget { target, lesson } = self.meaning(net, name)?;
        Ok(ResolvedTarget { target: target.ignoring(&self.ignored()?.for_camera(None)), lesson })
    }

    /// A taught name comes first, so that it keeps its meaning if a later release has a built-in one like it.
    fn meaning(&self, net: &Net, name: &str) -> Result<ResolvedTarget> {
        if let Ok(name) = name.parse()
            && let Some(lesson) = self.find(&name)?
        {
            return ResolvedTarget::learn(net, lesson);
        }
        let taught = if Target::is_built_in(name) { Vec::new() } else { self.list()? };
        let taught: Vec<_> = taught.iter().map(|listing| listing.name.as_str()).collect();
        Target::resolve_beside(name, net.metadata(), &taught).map(ResolvedTarget::from)
    }
}
