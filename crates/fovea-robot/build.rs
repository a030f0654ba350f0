//! Compiles the log's `.proto` files into Rust types, and into the descriptors that each log embeds.

use std::error::Error;
use std::path::PathBuf;

use prost_build::Config;
use protox::Compiler;
use protox::prost_reflect::prost::Message;
use protox::prost_reflect::prost_types::FileDescriptorSet;
use protox::prost_reflect::prost_types::field_descriptor_proto::{Label, Type};

const FOLDER: &str = "src/logbook";
const FILES: [&str; 2] = ["fovea_edge.proto", "foxglove.proto"];

/// The message fields that the log may leave out, as it may any that is marked `optional`.
const OPTIONAL: [(&str, &str); 3] = [("Step", "odometry"), ("Step", "command"), ("PointsAnnotation", "fill_color")];

fn main() -> Result<(), Box<dyn Error>> {
    FILES.iter().for_each(|file| println!("cargo::rerun-if-changed={FOLDER}/{file}"));
    let mut compiler = Compiler::new([FOLDER])?;
    compiler.include_imports(true).include_source_info(true).open_files(FILES)?;

    let mut embedded = compiler.file_descriptor_set();
    embedded.file.iter_mut().for_each(|file| file.source_code_info = None);
    std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("schemas.pb"), embedded.encode_to_vec())?;

    let mut config = Config::new();
    config.compile_well_known_types().disable_comments([".google"]).include_file("schemas.rs");
    Ok(config.compile_fds(with_required_messages(compiler.file_descriptor_set()))?)
}

/// Otherwise every field that holds a message would be an `Option`.
fn with_required_messages(mut set: FileDescriptorSet) -> FileDescriptorSet {
    for message in set.file.iter_mut().flat_map(|file| &mut file.message_type) {
        let name = message.name().to_owned();
        for field in &mut message.field {
            let is_optional = field.proto3_optional() || OPTIONAL.contains(&(&name, field.name()));
            if field.r#type() == Type::Message && field.label() == Label::Optional && !is_optional {
                field.set_label(Label::Required);
            }
        }
    }
    set
}
