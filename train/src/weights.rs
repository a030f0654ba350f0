//! Named tensors, as PyTorch keeps them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use ndarray::{Array1, Array4, ArrayD, Axis};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::files;

/// PyTorch's default for batch norm.
pub const EPSILON: f32 = 1e-5;

/// How the archive that `torch.save` writes begins.
const ZIP: &[u8] = b"PK\x03\x04";

/// Tensors under torchvision's names, which timm shares.
pub struct Weights(pub BTreeMap<String, ArrayD<f32>>);

/// A convolution with its batch norm folded in.
pub struct Filter {
    /// (output, input, ring, wedge).
    pub kernel: Array4<f32>,
    pub bias: Array1<f32>,
}

impl Weights {
    /// Takes a safetensors or `.pth` file, or `hf:OWNER/NAME`.
    pub fn load(path: &Path) -> Result<Self> {
        let read = || Self::parse(&files::read(path)?);
        read().with_context(|| format!("cannot read the weights {}", path.display()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.starts_with(ZIP) {
            #[cfg(feature = "libtorch")]
            return Self::parse(&anamnesis::parse_pth_bytes(bytes.to_vec())?.to_safetensors_bytes()?);
            #[cfg(not(feature = "libtorch"))]
            bail!("it is a .pth file, which needs the build that `make trainer` makes");
        }
        let file = SafeTensors::deserialize(bytes)
            .context("it is not a whole safetensors file, or a .pth file of PyTorch 1.6 or later")?;
        let tensors = file.iter().filter(|(name, _)| !name.ends_with("num_batches_tracked"));
        let widened = tensors.map(|(name, view)| Ok((name.to_owned(), widen(&view).context(name.to_owned())?)));
        widened.collect::<Result<_>>().map(Self)
    }

    /// Whether there is a layer of this name.
    pub fn has(&self, layer: &str) -> bool {
        self.0.contains_key(&format!("{layer}.weight"))
    }

    /// A convolution or a linear layer with a bias of its own.
    pub fn biased(&self, layer: &str) -> Result<Filter> {
        let kernel = self.kernel(layer)?;
        Ok(Filter { bias: self.vector(layer, "bias", kernel.dim().0)?, kernel })
    }

    /// The convolution `layer` followed by the batch norm `norm`, which may be folded in already.
    pub fn folded(&self, layer: &str, norm: &str) -> Result<Filter> {
        if !self.has(norm) && self.0.contains_key(&format!("{layer}.bias")) {
            return self.biased(layer);
        }
        let mut kernel = self.kernel(layer)?;
        let outputs = kernel.dim().0;
        let vector = |part| self.vector(norm, part, outputs);
        let gain = vector("weight")? / (vector("running_var")? + EPSILON).sqrt();
        kernel.axis_iter_mut(Axis(0)).zip(&gain).for_each(|(mut output, &gain)| output *= gain);
        Ok(Filter { kernel, bias: vector("bias")? - vector("running_mean")? * gain })
    }

    fn kernel(&self, layer: &str) -> Result<Array4<f32>> {
        let tensor = self.tensor(layer, "weight")?;
        let shape = match *tensor.shape() {
            [outputs, inputs] => (outputs, inputs, 1, 1),
            [outputs, inputs, rings, wedges] if rings == wedges => (outputs, inputs, rings, wedges),
            ref shape => bail!("{layer}.weight has the shape {shape:?}, which is no square convolution's"),
        };
        Ok(tensor.to_shape(shape)?.into_owned())
    }

    fn vector(&self, layer: &str, part: &str, length: usize) -> Result<Array1<f32>> {
        let tensor = self.tensor(layer, part)?;
        ensure!(tensor.shape() == [length], "{layer}.{part} has the shape {:?}, not [{length}]", tensor.shape());
        Ok(tensor.flatten().into_owned())
    }

    pub fn tensor(&self, layer: &str, part: &str) -> Result<&ArrayD<f32>> {
        let name = format!("{layer}.{part}");
        self.0
            .get(&name)
            .with_context(|| format!("there is no {name}; expected a ResNet under torchvision's names, or DINOv2"))
    }
}

fn widen(view: &TensorView) -> Result<ArrayD<f32>> {
    let (pairs, quads) = (view.data().as_chunks().0.iter().copied(), view.data().as_chunks().0.iter().copied());
    let values = match view.dtype() {
        Dtype::F32 => quads.map(f32::from_le_bytes).collect(),
        Dtype::F16 => pairs.map(|bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
        Dtype::BF16 => pairs.map(|bytes| bf16::from_le_bytes(bytes).to_f32()).collect(),
        other => bail!("it holds {other:?}, not floats"),
    };
    Ok(ArrayD::from_shape_vec(view.shape(), values)?)
}

#[cfg(all(test, feature = "libtorch"))]
mod tests {
    use super::*;

    /// The file is `torch.save` of the state of a `BatchNorm2d(2)`, with its running mean set.
    #[test]
    fn a_pth_file_is_read_and_a_cut_one_refused() {
        let file = include_bytes!("batch-norm.pth");
        let Weights(tensors) = Weights::parse(file).unwrap();
        assert_eq!(tensors["running_mean"].as_slice(), Some(&[1.5, -2.0][..]));
        assert!(Weights::parse(&file[..file.len() / 2]).is_err());
    }
}
