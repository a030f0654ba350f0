//! Reads weights from a file or from Hugging Face, and writes results.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// A ResNet-101's checkpoint has 360 MB.
const MAX_BYTES: u64 = 2 << 30;

/// Takes a file's path, or `hf:OWNER/NAME` for that model's `model.safetensors`, which is downloaded once.
pub fn read(source: &Path) -> Result<Vec<u8>> {
    let model = source.to_str().and_then(|source| source.strip_prefix("hf:"));
    let path = model.map_or_else(|| Ok(source.to_owned()), download)?;
    let file = path.metadata()?;
    ensure!(file.is_file(), "it is not a file");
    ensure!(file.len() <= MAX_BYTES, "it has {} bytes, and the limit is 2 GiB", file.len());
    Ok(fs::read(path)?)
}

/// Where downloads and labels are kept between runs.
pub fn cache() -> Result<PathBuf> {
    Ok(dirs::cache_dir().context("there is no cache folder; set XDG_CACHE_HOME")?.join("fovea-train"))
}

fn download(model: &str) -> Result<PathBuf> {
    let is_word = |word: &str| {
        word.starts_with(char::is_alphanumeric) && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let name = model.split_once('/').filter(|(owner, name)| is_word(owner) && is_word(name));
    let (owner, name) = name.context("a Hugging Face model is named like hf:timm/resnet18.tv_in1k")?;
    let path = cache()?.join(format!("{owner}--{name}.safetensors"));
    if !path.is_file() {
        let url = format!("https://huggingface.co/{model}/resolve/main/model.safetensors");
        log::info!("downloading {url}");
        let options =
            ["--fail", "--location", "--silent", "--show-error", "--connect-timeout", "30", "--speed-time", "300"];
        let curl = Command::new("curl").args(options).arg(&url).output().context("downloading needs curl")?;
        let cause = String::from_utf8_lossy(&curl.stderr);
        ensure!(curl.status.success(), "{}; download {url} and give the file's path", cause.trim());
        write(&path, &curl.stdout)?;
    }
    Ok(path)
}

/// Writes atomically, and makes the folder if need be.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    fovea_io::file::replace(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_name_is_never_a_path() {
        for name in ["hf:resnet18", "hf:../x", "hf:a/b/c", "hf:a/b?c"] {
            assert!(read(Path::new(name)).unwrap_err().to_string().contains("named like"), "{name}");
        }
    }
}
