//! NVIDIA's compiler, loaded by the name that its run-time package gives it.
//!
//! cudarc's own loader knows neither `libnvrtc.so.11.2` nor `libnvrtc.so.13`, and cannot be told another name.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, ensure};
use libloading::Library;

type Program = *mut c_void;
type Strings = *const *const c_char;
type Create = unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, Strings) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;
type OutputSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type Output = unsafe extern "C" fn(Program, *mut u8) -> c_int;

/// The library's names, newest first. A driver loads no code from a later major release than its own.
fn names(driver_major: i32) -> impl Iterator<Item = String> {
    let versioned = (11..=driver_major).rev().map(|major| match (cfg!(windows), major) {
        // Every release from 11.2 to 11.8 has the name of the first.
        (false, 11) => "libnvrtc.so.11.2".to_owned(),
        (false, _) => format!("libnvrtc.so.{major}"),
        (true, 11) => "nvrtc64_112_0.dll".to_owned(),
        (true, _) => format!("nvrtc64_{major}0_0.dll"),
    });
    versioned.chain(["libnvrtc.so".to_owned()])
}

/// It is never unloaded, which not every release survives.
pub(super) struct Nvrtc(&'static Library);

impl Nvrtc {
    pub fn load(driver_major: i32) -> Result<Self> {
        // SAFETY: loading NVIDIA's library has no other effect.
        let library = names(driver_major).find_map(|name| unsafe { Library::new(name.as_str()) }.ok());
        let missing = || format!("NVRTC is missing; install the cuda-nvrtc package of CUDA {driver_major}");
        Ok(Self(Box::leak(Box::new(library.with_context(missing)?))))
    }

    /// The machine code of `source`.
    pub fn compile(&self, source: &CStr, options: &[&str]) -> Result<Vec<u8>> {
        let options = options.iter().map(|&option| CString::new(option)).collect::<Result<Vec<_>, _>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let mut program = null_mut();
        // SAFETY: the types are those of nvrtc.h, and the program and its strings live until it is destroyed.
        unsafe {
            let create = self.0.get::<Create>("nvrtcCreateProgram")?;
            let compile = self.0.get::<Compile>("nvrtcCompileProgram")?;
            let destroy = self.0.get::<Destroy>("nvrtcDestroyProgram")?;
            succeed(create(&mut program, source.as_ptr(), c"fovea.cu".as_ptr(), 0, null(), null()))?;
            let compiled = succeed(compile(program, options.len() as c_int, options.as_ptr()));
            let code = compiled.and_then(|()| self.output(program, "nvrtcGetCUBIN")).with_context(|| {
                let log = self.output(program, "nvrtcGetProgramLog").unwrap_or_default();
                format!("NVRTC cannot compile the kernels: {}", String::from_utf8_lossy(&log).trim_end_matches('\0'))
            });
            succeed(destroy(&mut program)).and(code)
        }
    }

    /// # Safety
    /// `program` is live, and `getter` names an [`Output`] function.
    unsafe fn output(&self, program: Program, getter: &str) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the buffer has the size that NVRTC asks for.
        unsafe {
            succeed(self.0.get::<OutputSize>(format!("{getter}Size").as_str())?(program, &mut size))?;
            let mut bytes = vec![0; size];
            succeed(self.0.get::<Output>(getter)?(program, bytes.as_mut_ptr()))?;
            Ok(bytes)
        }
    }
}

fn succeed(status: c_int) -> Result<()> {
    ensure!(status == 0, "NVRTC's error {status}");
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn each_jetpacks_own_nvrtc_comes_first_and_no_later_one_is_named() {
        assert_eq!(Vec::from_iter(names(11)), ["libnvrtc.so.11.2", "libnvrtc.so"]);
        assert_eq!(Vec::from_iter(names(13)), ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"]);
    }
}
