//! Turns DINOv2-small, under the names of `transformers`, and some heads into a verifier.

use anyhow::{Result, ensure};
use fovea_net::Output;
use fovea_net::verifier::{
    EMBEDDING, EPSILON, HEADS, LAYERS, PATCH, PATCHES, POOLS, RoundedWeights, SIDE, TOKENS, TURNS, VerifierMetadata,
    VerifierModel, WIDTH,
};
use ndarray::{Array1, Array2, ArrayView, Axis, Dimension, concatenate, s};
use tract_onnx::pb::AttributeProto;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;

use crate::onnx::{GLIMPSE, Graph, attribute, integer, integers};
use crate::verifier::{Dense, Heads};
use crate::weights::Weights;

const HEAD: usize = WIDTH / HEADS;

pub fn to_model(trunk: &Weights, heads: &Heads, metadata: &VerifierMetadata) -> Result<VerifierModel> {
    let mut net = Transformer { trunk, graph: Graph::square(SIDE) };
    let mut tokens = net.tokens()?;
    for layer in 0..LAYERS {
        tokens = net.layer(layer, &tokens)?;
    }
    let (tokens, pools) = (net.norm("norm", "layernorm", &tokens)?, net.floats("pools", pools().view()));
    let pooled = net.graph.node("MatMul", &[&pools, &tokens], []);
    let pooled = net.reshape(&pooled, &[1, EMBEDDING]);
    let (gain, bias) = (net.floats("standard.gain", heads.gain.view()), net.floats("standard.bias", heads.bias.view()));
    let scaled = net.graph.node("Mul", &[&pooled, &gain], []);
    let embedding = net.graph.add(&scaled, &bias);
    let hidden = net.linear("hidden", &embedding, &heads.hidden);
    let hidden = net.graph.relu(&hidden);
    let (maps, logits) = (net.linear("maps", &hidden, &heads.maps), net.linear("classes", &embedding, &heads.classes));
    net.graph.output_row(Output::Embedding, &embedding, EMBEDDING);
    net.graph.output_row(Output::Maps, &maps, metadata.maps.len() + TURNS);
    net.graph.output_row(Output::Logits, &logits, metadata.classes.len());
    VerifierModel::from_bytes(net.graph.finish(metadata.properties()?))
}

/// Each token's share in each part of the embedding.
fn pools() -> Array2<f32> {
    Array2::from_shape_fn((POOLS, TOKENS), |(reach, token)| match token.checked_sub(1) {
        None => f32::from(reach == 0),
        Some(patch) => {
            let middle = PATCHES / 2 - reach..PATCHES / 2 + reach;
            let is_inside = middle.contains(&(patch / PATCHES)) && middle.contains(&(patch % PATCHES));
            if is_inside { 1.0 / middle.len().pow(2) as f32 } else { 0.0 }
        }
    })
}

struct Transformer<'a> {
    trunk: &'a Weights,
    graph: Graph,
}

impl Transformer<'_> {
    fn tokens(&mut self) -> Result<String> {
        let split = self.reshape(GLIMPSE, &[3, PATCHES, PATCH, PATCHES, PATCH]);
        let patches = self.transpose(&split, [1, 3, 0, 2, 4]);
        let patches = self.reshape(&patches, &[TOKENS - 1, 3 * PATCH * PATCH]);
        let patches = self.linear("patches", &patches, &self.dense("embeddings.patch_embeddings.projection")?);
        let blank = self.floats("blank", Array2::zeros((1, WIDTH)).view());
        let tokens = self.graph.node("Concat", &[&blank, &patches], [integer("axis", 0)]);
        let positions = self.floats("positions", self.positions()?.view());
        Ok(self.graph.add(&tokens, &positions))
    }

    /// Each patch gets the mean position of those that it covers in the pictures that DINOv2 was trained on.
    fn positions(&self) -> Result<Array2<f32>> {
        let trained = self.trunk.tensor("embeddings", "position_embeddings")?;
        ensure!(trained.shape().last() == Some(&WIDTH), "its tokens do not have DINOv2-small's {WIDTH} values");
        let trained = trained.to_shape((trained.len() / WIDTH, WIDTH))?;
        let side = (trained.nrows() - 1).isqrt();
        let grid = trained.slice(s![1.., ..]).to_shape((side, side, WIDTH))?.into_owned();
        let under = |patch: usize| patch * side / PATCHES..((patch + 1) * side).div_ceil(PATCHES);
        let mut positions = Array2::zeros((TOKENS, WIDTH));
        positions.row_mut(0).assign(&(&trained.row(0) + &self.trunk.tensor("embeddings", "cls_token")?.flatten()));
        for (patch, mut position) in positions.rows_mut().into_iter().skip(1).enumerate() {
            let covered = grid.slice(s![under(patch / PATCHES), under(patch % PATCHES), ..]);
            position.assign(&(covered.sum_axis(Axis(0)).sum_axis(Axis(0)) * WIDTH as f32 / covered.len() as f32));
        }
        Ok(positions)
    }

    fn layer(&mut self, index: usize, tokens: &str) -> Result<String> {
        let ours = |part: &str| format!("layer{index}.{part}");
        let theirs = |part: &str| format!("encoder.layer.{index}.{part}");
        let trunk = self.trunk;
        let layer_scale = |scale: &str| anyhow::Ok(trunk.tensor(&theirs(scale), "lambda1")?.flatten().into_owned());
        let [query, key, value] =
            ["query", "key", "value"].map(|part| self.dense(&theirs(&format!("attention.attention.{part}"))));
        let parts = [query?.scaled(&Array1::from_elem(WIDTH, (HEAD as f32).sqrt().recip())), key?, value?];
        let query_key_value = Dense {
            weights: concatenate(Axis(0), &parts.each_ref().map(|part| part.weights.view()))?,
            bias: concatenate(Axis(0), &parts.each_ref().map(|part| part.bias.view()))?,
        };
        let normed = self.norm(&ours("norm1"), &theirs("norm1"), tokens)?;
        let mixed = self.linear(&ours("query_key_value"), &normed, &query_key_value);
        let attended = self.attend(&mixed);
        let dense = self.dense(&theirs("attention.output.dense"))?.scaled(&layer_scale("layer_scale1")?);
        let change = self.linear(&ours("attended"), &attended, &dense);
        let tokens = self.graph.add(tokens, &change);
        let normed = self.norm(&ours("norm2"), &theirs("norm2"), &tokens)?;
        let wide = self.linear(&ours("widen"), &normed, &self.dense(&theirs("mlp.fc1"))?);
        let wide = self.gelu(&wide);
        let dense = self.dense(&theirs("mlp.fc2"))?.scaled(&layer_scale("layer_scale2")?);
        let change = self.linear(&ours("narrow"), &wide, &dense);
        Ok(self.graph.add(&tokens, &change))
    }

    fn attend(&mut self, mixed: &str) -> String {
        let [query, key, value] = [(0, [1, 0, 2]), (1, [1, 2, 0]), (2, [1, 0, 2])].map(|(part, order)| {
            let [start, end, axis] = [part * WIDTH, (part + 1) * WIDTH, 1].map(|at| self.graph.index(at as i64));
            let part = self.graph.node("Slice", &[mixed, &start, &end, &axis], []);
            let heads = self.reshape(&part, &[TOKENS, HEADS, HEAD]);
            self.transpose(&heads, order)
        });
        let scores = self.graph.node("MatMul", &[&query, &key], []);
        let shares = self.graph.node("Softmax", &[&scores], [integer("axis", 2)]);
        let heads = self.graph.node("MatMul", &[&shares, &value], []);
        let tokens = self.transpose(&heads, [1, 0, 2]);
        self.reshape(&tokens, &[TOKENS, WIDTH])
    }

    /// Opset 17 has no operator for it.
    fn gelu(&mut self, input: &str) -> String {
        let [root, one, half] = [("root", std::f32::consts::SQRT_2), ("one", 1.0), ("half", 0.5)]
            .map(|(name, value)| self.floats(&format!("{input}.{name}"), ndarray::aview0(&value)));
        let scaled = self.graph.node("Div", &[input, &root], []);
        let erf = self.graph.node("Erf", &[&scaled], []);
        let gate = self.graph.add(&erf, &one);
        let doubled = self.graph.node("Mul", &[input, &gate], []);
        self.graph.node("Mul", &[&doubled, &half], [])
    }

    fn dense(&self, layer: &str) -> Result<Dense> {
        let (weights, bias) = (self.trunk.tensor(layer, "weight")?, self.trunk.tensor(layer, "bias")?.flatten());
        let weights = weights.to_shape((bias.len(), weights.len() / bias.len().max(1)))?.into_owned();
        Ok(Dense { weights, bias: bias.into_owned() })
    }

    /// Keeps the weights in 8 bits, which a `Cast` and a `Mul` widen.
    fn linear(&mut self, name: &str, input: &str, Dense { weights, bias }: &Dense) -> String {
        let RoundedWeights { levels, steps } = RoundedWeights::new(weights.view());
        let bytes = levels.iter().map(|level| level.cast_unsigned());
        let levels = self.graph.constant(format!("{name}.levels"), DataType::Int8, levels.shape(), bytes);
        let levels = self.graph.node("Cast", &[&levels], [integer("to", DataType::Float as i64)]);
        let steps = self.floats(&format!("{name}.steps"), steps.view().insert_axis(Axis(1)));
        let weights = self.graph.node("Mul", &[&levels, &steps], []);
        let bias = self.floats(&format!("{name}.bias"), bias.view());
        self.graph.node("Gemm", &[input, &weights, &bias], [integer("transB", 1)])
    }

    fn norm(&mut self, ours: &str, theirs: &str, input: &str) -> Result<String> {
        let gain = self.floats(&format!("{ours}.gain"), self.trunk.tensor(theirs, "weight")?.view());
        let bias = self.floats(&format!("{ours}.bias"), self.trunk.tensor(theirs, "bias")?.view());
        let epsilon = AttributeProto { f: EPSILON, ..attribute("epsilon", AttributeType::Float) };
        Ok(self.graph.node("LayerNormalization", &[input, &gain, &bias], [epsilon, integer("axis", 1)]))
    }

    fn reshape(&mut self, input: &str, shape: &[usize]) -> String {
        let sides = shape.iter().flat_map(|&side| (side as i64).to_le_bytes());
        let shape = self.graph.constant(format!("{input}.shape"), DataType::Int64, &[shape.len()], sides);
        self.graph.node("Reshape", &[input, &shape], [])
    }

    fn transpose(&mut self, input: &str, order: impl Into<Vec<i64>>) -> String {
        self.graph.node("Transpose", &[input], [integers("perm", order)])
    }

    fn floats(&mut self, name: &str, values: ArrayView<f32, impl Dimension>) -> String {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes());
        self.graph.constant(name.into(), DataType::Float, values.shape(), bytes)
    }
}
