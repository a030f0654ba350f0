//! The matcher's training against the robot's own matcher.

use fovea_core::geometry::{Bounds, Pixel};
use fovea_core::retina::Sampler;
use fovea_io::photo;
use fovea_net::matcher::{self, Crop, Matcher, MatcherModel};
use fovea_net::{Answer, Wanted};
use tch::Tensor;
use tempfile::TempDir;

use super::*;
use crate::checkpoint;
use crate::torch::tensors::tensor;
use crate::torch::tests::{CPU, GENERATOR, asset, command, photos};

#[test]
fn a_trained_matcher_answers_on_the_robot_as_it_did_in_training() {
    let (_generator, set, run) = (GENERATOR.lock(), photos(), TempDir::new().unwrap());
    command("matcher --steps 12 --every 3 --round 16 --precision fp32 --out", &[run.path(), set.path()]).unwrap();
    let losses = crate::torch::tests::progress(run.path());
    let [first, last] = [0, 3].map(|line| losses[line]["losses"]["place"].as_f64().unwrap());
    assert!(last < first, "{first} {last}");

    let (_, weights) = checkpoint::load(&run.path().join(checkpoint::FILE)).unwrap();
    let net = ResNet::new(&weights, Padding::Zeros, CPU);
    let robots = Matcher::new(MatcherModel::load(&run.path().join("matcher.onnx")).unwrap(), Device::Cpu).unwrap();
    let picture = photo::open(&asset("cat.jpg")).unwrap();
    let crop = Crop { centre: picture.size().centre(), step: 4.0, side: 96 };
    let in_crop = [25.0, 30.0, 65.0, 60.0];
    let bounds = Bounds::around(Pixel::new(crop.centre.x - 12.0, crop.centre.y - 12.0), 160.0, 120.0);
    let features = robots.encode(&picture, &[crop]).unwrap().remove(0);
    let matches = robots.find(&features, &features.template(bounds), 4.0 / 3.0).unwrap();

    let samples = Sampler::new(matcher::retina(96)).unwrap().sample(&picture, crop.fixation());
    let Answer { maps, embedding, classes, .. } =
        export::trunk(&weights).unwrap().infer(matcher::retina(96), samples.view(), Wanted::ALL).unwrap();
    let neck =
        network::neck(&net, &[maps, embedding, classes].map(|layer| tensor(layer.view().into_dyn()).unsqueeze(0)));
    let cells = network::encode(&net, &neck);
    let template = network::templates(&cells.0, &Tensor::from_slice::<f32>(&in_crop).view([1, 1, 4]));
    let comparison = network::compare(&cells, &template, &Tensor::from_slice(&[4f32 / 3.0]));
    for (theirs, decoder, input) in
        [(&matches[..], network::MATCHES, comparison), (features.objects(), network::OBJECTS, neck)]
    {
        let [log_odds, sides] = network::decode(&net, decoder, &input);
        let each = |read: &dyn Fn(&matcher::Match) -> f32| Tensor::from_slice(&Vec::from_iter(theirs.iter().map(read)));
        let widths = (sides.select(1, 0) + sides.select(1, 2)) * f64::from(crop.step);
        for (ours, theirs) in
            [(log_odds, each(&|it| it.probability).logit(None)), (widths, each(&|it| it.bounds.width()))]
        {
            let error = (ours.flatten(0, -1) - theirs).std(false) / ours.std(false);
            assert!(error.double_value(&[]) < 0.15, "{decoder:?}: {error}");
        }
    }
}
