//! Turns a ResNet's weights into a model or a matcher. Its depth, its kind of block and its head follow from the weights' names.

#[cfg(feature = "libtorch")]
pub mod matcher;
pub mod verifier;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fovea_net::{Device, Metadata, Model, Net, Output};

use crate::files;
use crate::onnx::{GLIMPSE, Graph, Padding};
use crate::weights::Weights;

/// A model that is known to load.
pub fn to_net(weights: &Weights, padding: Padding, metadata: &Metadata) -> Result<Net> {
    let net = Net::new(Model::from_bytes(to_onnx(weights, padding, metadata)?)?, Device::Cpu)?;
    net.prepare(metadata.retinas[0]).context("the weights' shapes do not fit together")?;
    Ok(net)
}

pub fn save(net: &Net, path: &Path) -> Result<()> {
    files::write(path, net.model().bytes())?;
    log::info!("wrote {}", path.display());
    Ok(())
}

fn to_onnx(weights: &Weights, padding: Padding, metadata: &Metadata) -> Result<Vec<u8>> {
    let mut net = ResNet { weights, graph: Graph::new(padding) };
    let stem = net.stem()?;
    let first = net.stage(1, stem)?;
    let second = net.stage(2, first)?;
    let third = net.stage(3, second.clone())?;
    let fourth = net.stage(4, third.clone())?;
    net.classifier(&fourth, metadata.classes.len())?;
    if !metadata.maps.is_empty() {
        let coarse = net.up("up3", &fourth, &third)?;
        let cells = net.up("up2", &coarse, &second)?;
        let maps = net.head(Output::Maps, &cells)?;
        ensure!(maps == metadata.maps.len(), "the weights have {maps} maps, not {}", metadata.maps.len());
        net.head(Output::Embedding, &cells)?;
    }
    Ok(net.graph.finish(metadata.properties()?))
}

struct ResNet<'a> {
    weights: &'a Weights,
    graph: Graph,
}

impl ResNet<'_> {
    fn stem(&mut self) -> Result<String> {
        let edges = self.conv_norm("conv1", "bn1", GLIMPSE, 2)?;
        let edges = self.graph.relu(&edges);
        Ok(self.graph.max_pool(&edges, 3, 2))
    }

    fn stage(&mut self, stage: usize, input: String) -> Result<String> {
        let mut value = self.block(&format!("layer{stage}.0"), input, if stage == 1 { 1 } else { 2 })?;
        let weights = self.weights;
        let blocks = (1..).map(|block| format!("layer{stage}.{block}"));
        for block in blocks.take_while(|block| weights.has(&format!("{block}.conv1"))) {
            value = self.block(&block, value, 1)?;
        }
        Ok(value)
    }

    /// A basic block, or a bottleneck. Both stride in their first 3 × 3 convolution.
    fn block(&mut self, block: &str, input: String, stride: i64) -> Result<String> {
        let bottleneck = self.weights.has(&format!("{block}.conv3"));
        let strides: &[i64] = if bottleneck { &[1, stride, 1] } else { &[stride, 1] };
        let mut value = input.clone();
        for (index, &stride) in (1..).zip(strides) {
            if index > 1 {
                value = self.graph.relu(&value);
            }
            value = self.conv_norm(&format!("{block}.conv{index}"), &format!("{block}.bn{index}"), &value, stride)?;
        }
        let projected = stride > 1 || self.weights.has(&format!("{block}.downsample.0"));
        let shortcut = if projected { self.pair(&format!("{block}.downsample"), &input, stride)? } else { input };
        let sum = self.graph.add(&value, &shortcut);
        Ok(self.graph.relu(&sum))
    }

    fn classifier(&mut self, cells: &str, classes: usize) -> Result<()> {
        let filter = self.graph.store("fc", &self.weights.biased("fc")?)?;
        ensure!(filter.outputs == classes, "the weights have {} classes, not {classes}", filter.outputs);
        let mean = self.graph.mean(cells);
        for (output, features) in [(Output::Logits, mean.as_str()), (Output::Classes, cells)] {
            let value = self.graph.conv(features, &filter, 1);
            self.graph.output(output, &value, classes);
        }
        Ok(())
    }

    /// Doubles a coarse map's resolution and merges it with a finer layer.
    fn up(&mut self, name: &str, coarse: &str, fine: &str) -> Result<String> {
        let coarse = self.pair(&format!("{name}.coarse"), coarse, 1)?;
        let coarse = self.graph.shuffle(&coarse);
        let fine = self.pair(&format!("{name}.fine"), fine, 1)?;
        let sum = self.graph.add(&fine, &coarse);
        let sum = self.graph.relu(&sum);
        let merged = self.pair(&format!("{name}.merge"), &sum, 1)?;
        Ok(self.graph.relu(&merged))
    }

    /// Gives the output's channels.
    fn head(&mut self, output: Output, cells: &str) -> Result<usize> {
        let filter = self.graph.store(output.name(), &self.weights.biased(output.name())?)?;
        let value = self.graph.conv(cells, &filter, 1);
        self.graph.output(output, &value, filter.outputs);
        Ok(filter.outputs)
    }

    /// A PyTorch `Sequential` of a convolution and a batch norm.
    fn pair(&mut self, name: &str, input: &str, stride: i64) -> Result<String> {
        self.conv_norm(&format!("{name}.0"), &format!("{name}.1"), input, stride)
    }

    fn conv_norm(&mut self, layer: &str, norm: &str, input: &str, stride: i64) -> Result<String> {
        let filter = self.graph.store(layer, &self.weights.folded(layer, norm)?)?;
        Ok(self.graph.conv(input, &filter, stride))
    }
}
