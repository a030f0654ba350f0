//! Recognises the graphs that `fovea-train` writes. Whatever else it meets is an error, never a guess.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use super::{Conv, Filter, GLIMPSE, Operation, Program, Step, Value};
use crate::Output;
use crate::onnx::{Attribute, DataType, Graph, Node, Tensor};

const WEDGE_AXIS: i64 = 3;

/// What a name in the graph stands for.
#[derive(Clone, Copy)]
enum Meaning<'a> {
    Constant(&'a Tensor),
    Value(Value),
    /// A value's wedges, from a start to an end.
    Slice(Value, [i64; 2]),
    /// A value with this many wedges from its far end added on each side.
    Wrapped(Value, i64),
}

struct Lowering<'a> {
    graph: &'a Graph,
    meanings: HashMap<&'a str, Meaning<'a>>,
    program: Program,
    wraps: Option<bool>,
}

impl Program {
    pub fn lower(graph: &Graph) -> Result<Self> {
        let constants = graph.constants.iter().map(|tensor| (tensor.name.as_str(), Meaning::Constant(tensor)));
        let glimpse = graph.inputs.iter().map(|port| (port.name.as_str(), Meaning::Value(GLIMPSE)));
        let meanings = constants.chain(glimpse).collect();
        let mut lowering = Lowering { graph, meanings, program: Self::default(), wraps: None };
        for (index, node) in graph.nodes.iter().enumerate() {
            lowering.node(node).with_context(|| format!("node {index} ({})", node.operator))?;
        }
        let Lowering { program, wraps, .. } = lowering;
        ensure!(program.outputs.len() == graph.outputs.len(), "the graph has unknown outputs");
        Ok(Self { wraps: wraps == Some(true), ..program })
    }
}

impl<'a> Lowering<'a> {
    fn node(&mut self, node: &'a Node) -> Result<()> {
        let [name] = &node.outputs[..] else { bail!("it has {} outputs", node.outputs.len()) };
        let meaning = |name: &String| self.meanings.get(name.as_str()).copied().context("an input is unknown");
        let inputs = node.inputs.iter().map(meaning).collect::<Result<Vec<_>>>()?;
        let meaning = match (node.operator.as_str(), &inputs[..]) {
            ("Cast", &[constant @ Meaning::Constant(_)]) if node.integer("to") == DataType::Float as i64 => constant,
            ("Slice", &[Meaning::Value(value), start, end, axis]) if index(axis)? == WEDGE_AXIS => {
                Meaning::Slice(value, [index(start)?, index(end)?])
            }
            ("Concat", &[Meaning::Slice(a, [back, i64::MAX]), Meaning::Value(b), Meaning::Slice(c, [0, reach])])
                if a == b && b == c && reach > 0 && back == -reach && node.integer("axis") == WEDGE_AXIS =>
            {
                Meaning::Wrapped(b, reach)
            }
            ("Conv", &[input, Meaning::Constant(kernel), Meaning::Constant(bias)]) => {
                self.conv(node, input, filter(kernel, bias)?)?
            }
            ("MaxPool", &[input]) => {
                let (input, stride) = self.window(node, input, 3)?;
                ensure!(stride == 2, "its stride is not 2");
                self.push(input, Operation::MaxPool)?
            }
            ("DepthToSpace", &[Meaning::Value(input)])
                if node.integer("blocksize") == 2 && node.attribute("mode").is_some_and(|mode| mode.text == b"CRD") =>
            {
                self.push(input, Operation::Shuffle)?
            }
            ("GlobalAveragePool", &[Meaning::Value(input)]) => self.push(input, Operation::Mean)?,
            ("Relu", &[Meaning::Value(input)]) => {
                self.last_conv(&node.inputs[0], input)?.relu = true;
                Meaning::Value(input)
            }
            ("Add", &[Meaning::Value(left), Meaning::Value(right)]) => {
                let (residual, sum) = (left.min(right), left.max(right));
                let conv = self.last_conv(&node.inputs[usize::from(right > left)], sum)?;
                ensure!(!conv.relu && conv.residual.is_none() && residual != GLIMPSE, "it is no residual");
                conv.residual = Some(residual);
                Meaning::Value(sum)
            }
            ("Identity" | "Flatten", &[Meaning::Value(value)]) if value != GLIMPSE => return self.output(name, value),
            _ => bail!("the operator is unknown in this form"),
        };
        self.meanings.insert(name, meaning);
        Ok(())
    }

    fn output(&mut self, name: &str, value: Value) -> Result<()> {
        let output = Output::ALL.into_iter().find(|output| output.name() == name).context("it is no output")?;
        ensure!(self.program.output(output).is_none(), "{name} is made twice");
        self.program.outputs.push((output, value));
        Ok(())
    }

    fn conv(&mut self, node: &Node, input: Meaning, filter: Filter) -> Result<Meaning<'a>> {
        let (input, stride) = self.window(node, input, filter.side as i64)?;
        let filters = &mut self.program.filters;
        let shared =
            filters.iter().position(|own| own.kernel.as_ptr() == filter.kernel.as_ptr() && own.bias == filter.bias);
        let filter = shared.unwrap_or_else(|| {
            filters.push(filter);
            filters.len() - 1
        });
        self.push(input, Operation::Conv(Conv { filter, stride, residual: None, relu: false }))
    }

    /// The input and the stride of a square window that is centred on its cell.
    fn window(&mut self, node: &Node, input: Meaning, side: i64) -> Result<(Value, usize)> {
        let reach = side / 2;
        let (value, wrapped) = match input {
            Meaning::Value(value) => (value, 0),
            Meaning::Wrapped(value, wrapped) if wrapped == reach => (value, wrapped),
            _ => bail!("its input is of an unknown kind"),
        };
        let stride = match *node.integers("strides") {
            [down @ (1 | 2), across] if down == across => down,
            _ => bail!("its strides are not both 1 or both 2"),
        };
        let centred = node.integers("pads") == [reach, reach - wrapped, reach, reach - wrapped];
        let plain = node.attributes.len() == 3 && node.integers("kernel_shape") == [side; 2];
        ensure!(centred && plain, "its window is not a plain, centred square");
        let wraps = wrapped > 0;
        ensure!(reach == 0 || *self.wraps.get_or_insert(wraps) == wraps, "only some of the windows wrap");
        Ok((value, stride as usize))
    }

    fn push(&mut self, input: Value, operation: Operation) -> Result<Meaning<'a>> {
        ensure!(input != GLIMPSE || matches!(operation, Operation::Conv(_)), "it reads the glimpse");
        self.program.steps.push(Step { input, operation });
        Ok(Meaning::Value(self.program.steps.len()))
    }

    /// The convolution that has just made `value`. Nothing else reads its name, so more can be fused into it.
    fn last_conv(&mut self, name: &str, value: Value) -> Result<&mut Conv> {
        let readers = self.graph.nodes.iter().flat_map(|node| &node.inputs).filter(|input| *input == name).count();
        let fusable = readers == 1 && value == self.program.steps.len();
        match self.program.steps.last_mut() {
            Some(Step { operation: Operation::Conv(conv), .. }) if fusable => Ok(conv),
            _ => bail!("it does not follow a convolution"),
        }
    }
}

impl Node {
    fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    fn integer(&self, name: &str) -> i64 {
        self.attribute(name).map_or(0, |attribute| attribute.integer)
    }

    fn integers(&self, name: &str) -> &[i64] {
        self.attribute(name).map_or(&[], |attribute| &attribute.integers)
    }
}

fn index(meaning: Meaning) -> Result<i64> {
    let Meaning::Constant(tensor) = meaning else { bail!("an index is not a constant") };
    Ok(i64::from_le_bytes(tensor.data[..].try_into().context("an index is not one 64-bit integer")?))
}

fn filter(kernel: &Tensor, bias: &Tensor) -> Result<Filter> {
    let [outputs @ 1..=0xFFFF, inputs @ 1..=0x2000, side @ (1 | 3 | 5 | 7), across] = kernel.shape[..] else {
        bail!("its kernel has the shape {:?}", kernel.shape);
    };
    let [outputs, inputs, side] = [outputs, inputs, side].map(|length| length as usize);
    let halves =
        kernel.data_type == DataType::Float16 as i32 && kernel.data.len() == 2 * outputs * inputs * side * side;
    ensure!(halves && across == side as i64, "its kernel is not a square of 16-bit floats");
    ensure!(
        bias.data_type == DataType::Float as i32 && bias.data.len() == 4 * outputs,
        "its bias is not 32-bit floats"
    );
    let bias = bias.data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
    Ok(Filter { outputs, inputs, side, kernel: kernel.data.clone(), bias })
}
