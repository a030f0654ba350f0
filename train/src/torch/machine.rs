//! Where libtorch computes, and in which floats.

use anyhow::{Result, ensure};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tch::{Cuda, Device, Kind, Tensor};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Processor {
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Precision {
    Fp32,
    Bf16,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Machine")]
pub struct Options {
    /// [default: cuda if there is a GPU]
    #[arg(long)]
    device: Option<Processor>,
    /// Of activations; weights stay in fp32 [default: bf16 on CUDA and on processors with AVX-512 BF16]
    #[arg(long)]
    precision: Option<Precision>,
    /// [default: one a core]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub device: Device,
    pub activations: Kind,
}

impl Options {
    pub fn start(&self) -> Result<Machine> {
        let cuda = self.device != Some(Processor::Cpu) && Cuda::is_available();
        ensure!(cuda || self.device != Some(Processor::Cuda), "libtorch finds no GPU; is it a CUDA build?");
        if let Some(threads) = self.threads {
            tch::set_num_threads(threads.into());
            rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
        }
        let halved = self.precision.map_or(cuda || has_bf16(), |precision| precision == Precision::Bf16);
        let device = if cuda { Device::Cuda(0) } else { Device::Cpu };
        let activations = if halved { Kind::BFloat16 } else { Kind::Float };
        log::info!("computing on {device:?}, in {activations:?}");
        Ok(Machine { device, activations })
    }
}

fn has_bf16() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512bf16");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

impl Machine {
    pub fn floats(self) -> (Kind, Device) {
        (Kind::Float, self.device)
    }

    /// A batch of pictures as convolutions like it best: here, in the activations' floats, with channels last.
    pub fn admit(self, pictures: &Tensor) -> Tensor {
        pictures.to(self.device).to_kind(self.activations).permute([0, 2, 3, 1]).contiguous().permute([0, 3, 1, 2])
    }
}

/// The random numbers of one `stream` of a seed, such as a step's. A resumed run so needs no generator's state.
pub fn random(seed: u64, stream: u64) -> StdRng {
    let mut key = [0; 32];
    key[..16].copy_from_slice([seed, stream].map(u64::to_le_bytes).as_flattened());
    StdRng::from_seed(key)
}

/// As [`random`], and seeds libtorch from it.
pub fn reseed(seed: u64, stream: u64) -> StdRng {
    let mut random = random(seed, stream);
    tch::manual_seed(random.next_u32().into());
    random
}
