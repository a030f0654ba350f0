//! `bench`: times the library's calls on this machine. `make bench` sets them beside other programs.

mod work;

use anyhow::Result;
use clap::{Args, ValueEnum};
use fovea_net::{Kernel, Net};
use serde::Serialize;

use self::work::{Work, Workbench};
use super::engine::Engine;
use super::output::{self, rounded};
use super::values::{Choices, within};

const KERNELS: Choices<Kernel> = Choices(&[
    ("scalar", Kernel::Scalar, "Any processor"),
    ("avx2", Kernel::Avx2, "x86-64"),
    ("avx-vnni", Kernel::AvxVnni, "x86-64"),
    ("avx512-vnni", Kernel::Avx512Vnni, "x86-64"),
    ("neon", Kernel::Neon, "Any 64-bit Arm"),
    ("neon-dotprod", Kernel::NeonDotprod, "Arm, as in an Orin or a Raspberry Pi 5"),
]);

#[derive(Args)]
pub struct Bench {
    /// What to time [default: everything that the model can do]
    #[arg(value_enum)]
    work: Vec<Work>,
    /// How long to repeat each
    #[arg(long, default_value_t = 0.2, value_parser = within(0.0..=600.0))]
    seconds: f64,
    /// Run the net on this instruction set [default: the fastest]
    #[arg(long, value_parser = KERNELS.parser(), conflicts_with = "device")]
    kernel: Option<Kernel>,
    /// Print a line of JSON for each
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: Engine,
}

#[derive(Serialize)]
struct Line<'a> {
    work: &'a str,
    median_ms: f64,
    mean_ms: f64,
    least_ms: f64,
    runs: usize,
    device: &'a str,
    threads: usize,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let mut net = self.engine.start()?;
        if let Some(kernel) = self.kernel {
            net = Net::with_kernel(net.model().clone(), kernel)?.into();
        }
        let (device, threads) = (net.describe(), rayon::current_num_threads());
        log::info!("timing on the {device}; threads: {threads}");
        let bench = Workbench { policy: self.engine.policy(&net), net, seconds: self.seconds };
        let all = Work::value_variants().iter().copied().filter(|&work| bench.can_do(work));
        for work in if self.work.is_empty() { all.collect() } else { self.work } {
            let (name, mut seconds) = (work.to_possible_value().unwrap_or_default(), bench.time(work)?);
            seconds.sort_by(f64::total_cmp);
            let runs = seconds.len();
            let [median_ms, mean_ms, least_ms] =
                [seconds[runs / 2], seconds.iter().sum::<f64>() / runs as f64, seconds[0]]
                    .map(|seconds| rounded(1e3 * seconds, 4));
            let (work, about) = (name.get_name(), name.get_help().cloned().unwrap_or_default());
            if self.json {
                output::json_line(&Line { work, median_ms, mean_ms, least_ms, runs, device: &device, threads })?;
            } else {
                output::line(format_args!("{work:<13} median {median_ms:>8.3} ms  mean {mean_ms:>8.3} ms  {about}"))?;
            }
        }
        Ok(())
    }
}
