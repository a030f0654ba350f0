//! The parts of ONNX's schema that we read. Unlike tract's, these leave the weights where the file has them.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use prost::Message;
use prost::bytes::Bytes;

use super::Output;

/// An ONNX file opens with its IR version, which is field 1 of a protocol buffer.
const FIRST_BYTE: u8 = 0x08;
/// The most numbers in a constant or in a layer's output: 1 GiB of 32-bit floats.
const MAX_VALUES: usize = 1 << 28;
/// The longest stride, window or padding.
const MAX_REACH: i64 = 1024;

#[derive(Clone, Copy, Debug, prost::Enumeration)]
pub(super) enum DataType {
    Float = 1,
    Uint8 = 2,
    Int8 = 3,
    Uint16 = 4,
    Int16 = 5,
    Int32 = 6,
    Int64 = 7,
    Bool = 9,
    Float16 = 10,
    Double = 11,
    Uint32 = 12,
    Uint64 = 13,
}

#[derive(Clone, Message)]
pub(super) struct File {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(message, optional, tag = "7")]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = "14")]
    pub properties: Vec<Property>,
}

#[derive(Clone, Message)]
pub(super) struct Property {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Clone, Message)]
pub(super) struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(message, repeated, tag = "5")]
    pub constants: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<Port>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<Port>,
}

#[derive(Clone, Message)]
pub(super) struct Port {
    #[prost(string, tag = "1")]
    pub name: String,
}

#[derive(Clone, Message)]
pub(super) struct Node {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "4")]
    pub operator: String,
    #[prost(message, repeated, tag = "5")]
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, Message)]
pub(super) struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int64, tag = "3")]
    pub integer: i64,
    #[prost(bytes = "vec", tag = "4")]
    pub text: Vec<u8>,
    #[prost(message, optional, tag = "5")]
    pub tensor: Option<Tensor>,
    #[prost(int64, repeated, tag = "8")]
    pub integers: Vec<i64>,
}

#[derive(Clone, Message)]
pub(super) struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    pub shape: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "bytes", tag = "9")]
    pub data: Bytes,
}

impl File {
    pub fn parse(bytes: &Bytes) -> Result<(Graph, Vec<Property>)> {
        ensure!(!bytes.is_empty(), "the file is empty");
        ensure!(bytes[0] == FIRST_BYTE, "it is not an ONNX file; `fovea-train import` makes one from weights");
        let Ok(Self { graph: Some(graph), properties, .. }) = Self::decode(bytes.clone()) else {
            bail!("the ONNX file is cut short or damaged ({} bytes); copy it again", bytes.len());
        };
        graph.check()?;
        Ok((graph, properties))
    }
}

impl Graph {
    pub fn has(&self, output: Output) -> bool {
        self.outputs.iter().any(|port| port.name == output.name())
    }

    /// All that some outputs depend on.
    pub fn before(&self, outputs: &[Output]) -> Self {
        let (mut needed, mut nodes) = (outputs.iter().map(|output| output.name()).collect::<HashSet<_>>(), Vec::new());
        for node in self.nodes.iter().rev() {
            if node.outputs.iter().any(|name| needed.contains(name.as_str())) {
                needed.extend(node.inputs.iter().map(String::as_str));
                nodes.push(node.clone());
            }
        }
        nodes.reverse();
        let keep = |ports: &[Port]| ports.iter().filter(|port| needed.contains(port.name.as_str())).cloned().collect();
        Self { nodes, constants: self.constants.clone(), inputs: keep(&self.inputs), outputs: keep(&self.outputs) }
    }

    /// Refuses numbers that a back end would divide by, or would set aside memory for without a limit.
    fn check(&self) -> Result<()> {
        for tensor in &self.constants {
            tensor.check().with_context(|| format!("its constant {:?} is damaged", tensor.name))?;
        }
        for (index, node) in self.nodes.iter().enumerate() {
            let checked = node.attributes.iter().try_for_each(Attribute::check);
            checked.with_context(|| format!("its node {index} ({}) is damaged", node.operator))?;
        }
        Ok(())
    }
}

impl Attribute {
    fn check(&self) -> Result<()> {
        let one = std::slice::from_ref(&self.integer);
        let (values, range) = match self.name.as_str() {
            "strides" | "dilations" | "kernel_shape" => (&self.integers[..], 1..=MAX_REACH),
            "pads" | "output_padding" => (&self.integers[..], 0..=MAX_REACH),
            "blocksize" => (one, 1..=MAX_REACH),
            "group" => (one, 1..=0xFFFF),
            _ => return self.tensor.iter().try_for_each(Tensor::check),
        };
        let (name, least, most) = (&self.name, range.start(), range.end());
        match values.iter().find(|value| !range.contains(value)) {
            Some(value) => bail!("`{name}` has {value}, and must be from {least} to {most}"),
            None => Ok(()),
        }
    }
}

impl Tensor {
    fn check(&self) -> Result<()> {
        let count = values(self.shape.iter().map(|&side| usize::try_from(side).unwrap_or(usize::MAX)))?;
        let width = match DataType::try_from(self.data_type) {
            Ok(DataType::Int8 | DataType::Uint8 | DataType::Bool) => 1,
            Ok(DataType::Float16 | DataType::Int16 | DataType::Uint16) => 2,
            Ok(DataType::Float | DataType::Int32 | DataType::Uint32) => 4,
            Ok(DataType::Double | DataType::Int64 | DataType::Uint64) => 8,
            _ => return Ok(()),
        };
        // With no raw bytes, its numbers are in one of the typed lists.
        let bytes = self.data.len();
        ensure!(bytes == 0 || bytes == count * width, "its shape has {count} numbers, but it has {bytes} bytes");
        Ok(())
    }
}

/// How many numbers a shape holds. More than [`MAX_VALUES`] is an error.
pub(super) fn values(shape: impl IntoIterator<Item = usize>) -> Result<usize> {
    let times = |count: usize, side: usize| count.checked_mul(side).filter(|&count| count.max(side) <= MAX_VALUES);
    shape
        .into_iter()
        .try_fold(1, times)
        .with_context(|| format!("its shape is negative or has over {MAX_VALUES} numbers"))
}
