//! Writes the ONNX operators that a ResNet is made of, and any other by its name. Values are known by their names.

use anyhow::{Result, ensure};
use fovea_net::Output;
use half::f16;
use prost::Message;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::{Dimension, dimension};
use tract_onnx::pb::{self, AttributeProto, NodeProto, TensorProto, type_proto};

use crate::weights::Filter;

/// The name of the graph's input.
pub const GLIMPSE: &str = "glimpse";

const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;
const WEDGE_AXIS: i64 = 3;

/// What a window sees beyond the first and the last wedge. Beyond the rings it always sees zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Padding {
    /// The wedges go round a circle
    Wrap,
    /// Zeros, as in a stock ResNet
    Zeros,
}

/// A [`Filter`] that the graph holds. Several convolutions may share it.
pub struct Stored {
    kernel: String,
    bias: String,
    side: i64,
    pub outputs: usize,
}

pub struct Graph {
    graph: pb::GraphProto,
    padding: Padding,
}

impl Graph {
    pub fn new(padding: Padding) -> Self {
        let input = vec![port(GLIMPSE, [named("batch"), fixed(3), named("rings"), named("wedges")])];
        Self { graph: pb::GraphProto { name: "fovea".into(), input, ..Default::default() }, padding }
    }

    /// For one [`GLIMPSE`] of a fixed side.
    pub fn square(side: usize) -> Self {
        let mut graph = Self::new(Padding::Zeros);
        graph.graph.input = vec![port(GLIMPSE, [1, 3, side, side].map(fixed))];
        graph
    }

    /// Adds an input beside [`GLIMPSE`].
    #[cfg(feature = "libtorch")]
    pub fn input(&mut self, name: &str, channels: usize) {
        let [batch, rows, columns] = ["batch", "rows", "columns"].map(|axis| named(&format!("{name}_{axis}")));
        self.graph.input.push(port(name, [batch, fixed(channels), rows, columns]));
    }

    /// Keeps the kernel in 16-bit floats, which a `Cast` widens.
    pub fn store(&mut self, layer: &str, Filter { kernel, bias }: &Filter) -> Result<Stored> {
        let halves = kernel.mapv(f16::from_f32);
        ensure!(
            halves.iter().all(|half| half.is_finite()) && bias.iter().all(|bias| bias.is_finite()),
            "{layer} has weights that are not numbers, or too large for 16-bit floats"
        );
        let (outputs, _, side, _) = kernel.dim();
        let bytes = halves.iter().flat_map(|half| half.to_le_bytes());
        let halves = self.constant(format!("{layer}.weight"), DataType::Float16, kernel.shape(), bytes);
        let bytes = bias.iter().flat_map(|bias| bias.to_le_bytes());
        let bias = self.constant(format!("{layer}.bias"), DataType::Float, &[outputs], bytes);
        let kernel = self.node("Cast", &[&halves], [integer("to", DataType::Float as i64)]);
        Ok(Stored { kernel, bias, side: side as i64, outputs })
    }

    pub fn conv(&mut self, input: &str, filter: &Stored, stride: i64) -> String {
        let (input, window) = self.window(input, filter.side, stride);
        self.node("Conv", &[&input, &filter.kernel, &filter.bias], window)
    }

    pub fn max_pool(&mut self, input: &str, side: i64, stride: i64) -> String {
        let (input, window) = self.window(input, side, stride);
        self.node("MaxPool", &[&input], window)
    }

    pub fn relu(&mut self, input: &str) -> String {
        self.node("Relu", &[input], [])
    }

    pub fn add(&mut self, left: &str, right: &str) -> String {
        self.node("Add", &[left, right], [])
    }

    /// PyTorch's `pixel_shuffle` by 2.
    pub fn shuffle(&mut self, input: &str) -> String {
        let mode = AttributeProto { s: b"CRD".into(), ..attribute("mode", AttributeType::String) };
        self.node("DepthToSpace", &[input], [integer("blocksize", 2), mode])
    }

    /// The mean over all cells, as one cell.
    pub fn mean(&mut self, input: &str) -> String {
        self.node("GlobalAveragePool", &[input], [])
    }

    /// Makes a value one of the model's outputs.
    pub fn output(&mut self, output: Output, value: &str, channels: usize) {
        let mut shape = vec![named("batch"), fixed(channels)];
        if output != Output::Logits {
            shape.extend(["rings", "wedges"].map(|axis| named(&format!("{}_{axis}", output.name()))));
        }
        let operator = if output == Output::Logits { "Flatten" } else { "Identity" };
        self.named_node(output.name().into(), operator, &[value], []);
        self.graph.output.push(port(output.name(), shape));
    }

    /// Makes one row of values an output.
    pub fn output_row(&mut self, output: Output, value: &str, length: usize) {
        self.named_node(output.name().into(), "Identity", &[value], []);
        self.graph.output.push(port(output.name(), [1, length].map(fixed)));
    }

    /// The whole file.
    pub fn finish(self, properties: impl IntoIterator<Item = (&'static str, String)>) -> Vec<u8> {
        let entry = |(key, value): (&str, String)| pb::StringStringEntryProto { key: key.into(), value };
        let model = pb::ModelProto {
            ir_version: IR_VERSION,
            opset_import: vec![pb::OperatorSetIdProto { domain: String::new(), version: OPSET }],
            producer_name: env!("CARGO_PKG_NAME").into(),
            graph: Some(self.graph),
            metadata_props: properties.into_iter().map(entry).collect(),
            ..Default::default()
        };
        model.encode_to_vec()
    }

    /// Pads `input` for a square window, and gives the window's attributes.
    fn window(&mut self, input: &str, side: i64, stride: i64) -> (String, [AttributeProto; 3]) {
        let reach = side / 2;
        let (input, zeros) = if self.padding == Padding::Wrap && reach > 0 {
            (self.wrap(input, reach), 0)
        } else {
            (input.into(), reach)
        };
        let pads = integers("pads", [reach, zeros, reach, zeros]);
        (input, [integers("kernel_shape", [side; 2]), integers("strides", [stride; 2]), pads])
    }

    /// Slices and a `Concat`, since tract refuses a `Pad` that wraps.
    fn wrap(&mut self, input: &str, wedges: i64) -> String {
        let [last, first] = [[-wedges, i64::MAX], [0, wedges]].map(|[start, end]| {
            let [start, end, axis] = [start, end, WEDGE_AXIS].map(|value| self.index(value));
            self.node("Slice", &[input, &start, &end, &axis], [])
        });
        self.node("Concat", &[&last, input, &first], [integer("axis", WEDGE_AXIS)])
    }

    pub fn index(&mut self, value: i64) -> String {
        let name = format!("index{value:+}");
        if self.graph.initializer.iter().any(|tensor| tensor.name == name) {
            return name;
        }
        self.constant(name, DataType::Int64, &[1], value.to_le_bytes())
    }

    pub fn constant(
        &mut self,
        name: String,
        kind: DataType,
        shape: &[usize],
        data: impl IntoIterator<Item = u8>,
    ) -> String {
        self.graph.initializer.push(TensorProto {
            name: name.clone(),
            data_type: kind as i32,
            dims: shape.iter().map(|&side| side as i64).collect(),
            raw_data: data.into_iter().collect(),
            ..Default::default()
        });
        name
    }

    pub fn node(&mut self, operator: &str, inputs: &[&str], attributes: impl Into<Vec<AttributeProto>>) -> String {
        let name = format!("{operator}{}", self.graph.node.len());
        self.named_node(name.clone(), operator, inputs, attributes);
        name
    }

    fn named_node(
        &mut self,
        name: String,
        operator: &str,
        inputs: &[&str],
        attributes: impl Into<Vec<AttributeProto>>,
    ) {
        self.graph.node.push(NodeProto {
            op_type: operator.into(),
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.clone()],
            name,
            attribute: attributes.into(),
            ..Default::default()
        });
    }
}

pub fn attribute(name: &str, kind: AttributeType) -> AttributeProto {
    AttributeProto { name: name.into(), r#type: kind as i32, ..Default::default() }
}

pub fn integer(name: &str, value: i64) -> AttributeProto {
    AttributeProto { i: value, ..attribute(name, AttributeType::Int) }
}

pub fn integers(name: &str, values: impl Into<Vec<i64>>) -> AttributeProto {
    AttributeProto { ints: values.into(), ..attribute(name, AttributeType::Ints) }
}

fn fixed(length: usize) -> Dimension {
    Dimension { value: Some(dimension::Value::DimValue(length as i64)), ..Default::default() }
}

fn named(symbol: &str) -> Dimension {
    Dimension { value: Some(dimension::Value::DimParam(symbol.into())), ..Default::default() }
}

fn port(name: &str, shape: impl Into<Vec<Dimension>>) -> pb::ValueInfoProto {
    let shape = Some(pb::TensorShapeProto { dim: shape.into() });
    let tensor = type_proto::Value::TensorType(type_proto::Tensor { elem_type: DataType::Float as i32, shape });
    let kind = pb::TypeProto { value: Some(tensor), ..Default::default() };
    pb::ValueInfoProto { name: name.into(), r#type: Some(kind), ..Default::default() }
}
