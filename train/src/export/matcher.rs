//! Turns the start of a ResNet, and the layers that were trained on it, into a matcher.

use anyhow::Result;
use fovea_net::matcher::{self, COMPARISON, MatcherModel};
use fovea_net::{Device, Metadata, Model, Net, Output};

use super::ResNet;
use crate::onnx::{Graph, Padding};
use crate::weights::Weights;

/// The name of the decoder's input.
const INPUT: &str = "comparison";

/// The outputs under which a [`trunk`] gives layers 1 to 3.
pub const LAYERS: [Output; 3] = [Output::Maps, Output::Embedding, Output::Classes];

/// Whether a tensor is of the part of a ResNet that a matcher keeps.
pub fn is_trunk(name: &str) -> bool {
    ["conv1.", "bn1.", "layer1.", "layer2.", "layer3.0."].iter().any(|start| name.starts_with(start))
}

pub fn to_matcher(weights: &Weights) -> Result<MatcherModel> {
    let mut net = ResNet { weights, graph: Graph::new(Padding::Zeros) };
    let [first, second, third] = net.trunk()?;
    let coarse = net.pair("neck.third", &third, 1)?;
    let mut sum = net.graph.shuffle(&coarse);
    for (name, layer) in [("neck.second", second), ("neck.first", first)] {
        let fine = net.pair(name, &layer, 1)?;
        sum = net.graph.add(&fine, &sum);
    }
    let cells = net.graph.relu(&sum);
    net.head(Output::Embedding, &cells)?;
    net.decoder("objects", &cells, Output::Classes)?;
    net.graph.input(INPUT, COMPARISON);
    net.decoder("decoder", INPUT, Output::Maps)?;
    let (key, format) = matcher::FORMAT;
    MatcherModel::from_bytes(net.graph.finish([(key, format.to_string())]))
}

/// The frozen layers alone, on the robot's own engine. See [`LAYERS`].
pub fn trunk(weights: &Weights) -> Result<Net> {
    let mut net = ResNet { weights, graph: Graph::new(Padding::Zeros) };
    let (layers, [first, second, third]) = (net.trunk()?, channels(weights)?);
    for ((output, value), channels) in LAYERS.into_iter().zip(&layers).zip([first, second, third]) {
        net.graph.output(output, value, channels);
    }
    let mean = net.graph.mean(&layers[2]);
    net.graph.output(Output::Logits, &mean, third);
    let (maps, classes) = (vec![String::new(); first], vec![String::new(); third]);
    let metadata = Metadata { retinas: vec![matcher::retina(64)], maps, classes, ..Metadata::default() };
    Net::new(Model::from_bytes(net.graph.finish(metadata.properties()?))?, Device::Cpu)
}

/// Of layers 1 to 3.
pub fn channels(weights: &Weights) -> Result<[usize; 3]> {
    let width = |stage: usize| {
        let last = if weights.has(&format!("layer{stage}.0.conv3")) { 3 } else { 2 };
        let filter = weights.folded(&format!("layer{stage}.0.conv{last}"), &format!("layer{stage}.0.bn{last}"));
        filter.map(|filter| filter.bias.len())
    };
    Ok([width(1)?, width(2)?, width(3)?])
}

impl ResNet<'_> {
    fn decoder(&mut self, name: &str, input: &str, output: Output) -> Result<usize> {
        let fine = self.pair(&format!("{name}.fine"), input, 1)?;
        let fine = self.graph.relu(&fine);
        let coarse = self.block(&format!("{name}.coarse"), fine.clone(), 2)?;
        let cells = self.up(&format!("{name}.up"), &coarse, &fine)?;
        self.head(output, &cells)
    }

    /// Layer 1, pooled to the cells of layer 2; layer 2; and layer 3.
    fn trunk(&mut self) -> Result<[String; 3]> {
        let stem = self.stem()?;
        let first = self.stage(1, stem)?;
        let second = self.stage(2, first.clone())?;
        let third = self.stage(3, second.clone())?;
        Ok([self.graph.max_pool(&first, 3, 2), second, third])
    }
}
