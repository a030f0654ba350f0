//! Device numbers change with the kernel and the order of plugging. These names do not.
//!
//! `root` is the folder that holds `dev` and `sys`.

use std::fs;
use std::path::{Path, PathBuf};

/// udev's link to a serial port, which is named for the adapter; or `port` itself if there is none.
pub fn serial_name(root: &Path, port: &Path) -> PathBuf {
    // A link is the user's own choice of a lasting name.
    if port.is_symlink() {
        return port.to_owned();
    }
    let leads_to_port = |link: &PathBuf| link.canonicalize().is_ok_and(|device| device == port);
    entries(&root.join("dev/serial/by-id")).find(leads_to_port).unwrap_or_else(|| port.to_owned())
}

/// The name of a bus's controller, which holds its hardware address; or `bus` itself if that would be ambiguous.
pub fn i2c_name(root: &Path, bus: &Path) -> PathBuf {
    let buses = i2c_buses(root);
    let is_unique = |name: &PathBuf| buses.iter().filter(|(_, other)| other == name).count() == 1;
    let name = buses.iter().find(|(device, name)| device == bus && is_unique(name));
    name.map_or_else(|| bus.to_owned(), |(_, name)| name.clone())
}

/// The device that a name from [`i2c_name`] stands for today.
pub fn i2c_device(root: &Path, bus: &Path) -> PathBuf {
    i2c_buses(root).into_iter().find(|(_, name)| name == bus).map_or_else(|| bus.to_owned(), |(device, _)| device)
}

/// The device and the controller's name of each bus that belongs to the board itself.
fn i2c_buses(root: &Path) -> Vec<(PathBuf, PathBuf)> {
    let describe = |entry: PathBuf| {
        let adapter = entry.join("device").canonicalize().ok()?;
        let controller = PathBuf::from(adapter.parent()?.file_name()?);
        (controller.extension()? == "i2c").then_some((root.join("dev").join(entry.file_name()?), controller))
    };
    entries(&root.join("sys/class/i2c-dev")).filter_map(describe).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn link(root: &Path, from: &str, to: &str) {
        let from = root.join(from);
        fs::create_dir_all(root.join(to)).unwrap();
        fs::create_dir_all(from.parent().unwrap()).unwrap();
        fs::remove_file(&from).ok();
        symlink(root.join(to), from).unwrap();
    }

    #[test]
    fn a_serial_port_is_found_again_after_its_number_changes() {
        let folder = tempfile::tempdir().unwrap();
        let root = &folder.path().canonicalize().unwrap();
        link(root, "dev/serial/by-id/usb-lidar", "dev/ttyUSB1");
        link(root, "dev/serial/by-id/usb-servos", "dev/ttyUSB0");
        let name = serial_name(root, &root.join("dev/ttyUSB0"));
        link(root, "dev/serial/by-id/usb-lidar", "dev/ttyUSB0");
        link(root, "dev/serial/by-id/usb-servos", "dev/ttyUSB1");
        assert_eq!(name.canonicalize().unwrap(), root.join("dev/ttyUSB1"));
        assert_eq!(serial_name(root, Path::new("/dev/ttyTHS1")), Path::new("/dev/ttyTHS1"));
    }

    #[test]
    fn an_i2c_bus_is_found_again_after_its_number_changes() {
        let folder = tempfile::tempdir().unwrap();
        let root = &folder.path().canonicalize().unwrap();
        let number = |bus: u8, controller: &str| {
            let adapter = format!("sys/devices/platform/{controller}/i2c-{bus}");
            link(root, &format!("sys/class/i2c-dev/i2c-{bus}/device"), &adapter);
        };
        number(1, "c240000.i2c");
        number(7, "c250000.i2c");
        let name = i2c_name(root, &root.join("dev/i2c-7"));
        assert_eq!(name, Path::new("c250000.i2c"));
        number(7, "c240000.i2c");
        number(1, "c250000.i2c");
        assert_eq!(i2c_device(root, &name), root.join("dev/i2c-1"));
    }
}
