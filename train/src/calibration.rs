//! Fits each target's threshold, and its probability, to a model's own scores.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use fovea_lab::dataset::Dataset;
use fovea_lab::eval::pointing::{Mask, Pointing, Scores};
use fovea_lab::eval::{Staging, Survey};
use fovea_net::{Net, ScoreCalibration};
use fovea_track::search::{self, Policy};
use fovea_track::target::Target;

/// As `eval pointing` measures it, but of the search alone. `animals` names those that WordNet's table lacks.
pub fn pointing(net: &Net, target: &Target, dataset: &Dataset, animals: &[String]) -> Result<Scores> {
    let pointing = Pointing {
        net,
        search: &|picture, target| search::locate_unverified(net, picture, target, &Policy::default()),
        target: Some(target),
        also: if target.name == "animal" { animals } else { &[] },
        mask: Mask::Boxes,
        staging: Staging::default(),
    };
    Ok(pointing.run(Survey { dataset, limit: None }, |_| Ok(()))?.0)
}

/// The calibration of each map that the `held_out` photos show, and lack, often enough. The others are named.
pub fn fit(net: &Net, held_out: Option<&Dataset>, animals: &[String]) -> Result<BTreeMap<String, ScoreCalibration>> {
    let (maps, mut fitted) = (&net.metadata().maps, BTreeMap::new());
    if let Some(dataset) = held_out {
        let objects = dataset.samples().flatten().flat_map(|sample| sample.objects);
        let boxed: BTreeSet<_> = objects.filter(|object| object.bounds.is_some()).map(|object| object.name).collect();
        for map in maps {
            let target = Target::resolve(map, net.metadata())?;
            let is_shown = boxed.iter().any(|name| target.covers(name)) || map == "animal" && !animals.is_empty();
            if is_shown && let Some(calibration) = pointing(net, &target, dataset, animals)?.calibration {
                log::info!("the threshold of {map} is {:.2}", calibration.threshold);
                fitted.insert(map.clone(), calibration);
            }
        }
    }
    let others: Vec<_> = maps.iter().filter(|map| !fitted.contains_key(*map)).map(String::as_str).collect();
    if !others.is_empty() {
        log::warn!(
            "these count as found at even odds: {}. To fit a target's threshold, --check needs 10 photos with a box of \
             it and 50 without",
            others.join(", ")
        );
    }
    Ok(fitted)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use fovea_net::{Device, Model};

    use super::*;
    use crate::files;

    #[test]
    fn only_the_targets_that_the_photos_show_are_fitted_and_to_their_scores() {
        let set = tempfile::tempdir().unwrap();
        let write = |name: &str, bytes: &[u8]| files::write(&set.path().join(name), bytes).unwrap();
        let asset = |name| std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../assets").join(name)).unwrap();
        // A cat with no box is a false alarm, which the threshold has to rise to.
        (0..60).for_each(|number| write(&format!("images/{number}.jpg"), &asset("cat.jpg")));
        (0..10).for_each(|number| write(&format!("labels/{number}.txt"), b"0 0.42 0.5 0.76 1"));
        write("classes.txt", b"tiddles");
        let net = Net::new(Model::builtin().unwrap(), Device::Cpu).unwrap();
        let fitted = fit(&net, Some(&Dataset::open(set.path(), None).unwrap()), &["tiddles".into()]).unwrap();
        let cat = fovea_io::photo::open(&set.path().join("images/0.jpg")).unwrap();
        let animal = Target::resolve("animal", net.metadata()).unwrap();
        let score = search::locate_unverified(&net, &cat, &animal, &Policy::default()).unwrap().score;
        assert_eq!(Vec::from_iter(fitted.iter().map(|(map, fit)| (map.as_str(), fit.threshold))), [("animal", score)]);
        assert!(fit(&net, None, &[]).unwrap().is_empty());
    }
}
