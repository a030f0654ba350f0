//! The matcher's own layers on libtorch, and their losses. `fovea_net::matcher` does the same on the robot.

use fovea_net::matcher::{ANSWERS, CELL, CHANNELS, COMPARISON, EDGES, HEAD, HEADS, LONGEST, PARTS, RANGE, THING};
use tch::{Kind, Reduction, Tensor};

use super::batch::{BOX_WEIGHT, Batch, MIDDLE, MIDDLE_WEIGHT};
use crate::torch::labels::unit;
use crate::torch::resnet::ResNet;

/// The two decoders, each with the name of its last layer.
pub const MATCHES: (&str, &str) = ("decoder", "maps");
pub const OBJECTS: (&str, &str) = ("objects", "classes");
const NECK: i64 = 128;
const DECODER: i64 = 64;
const MATCHED: i64 = (HEADS * HEAD) as i64;
/// The log-odds that a new decoder starts from: most cells are not the middle.
const PRIOR: f32 = -4.0;
/// Takes the likeness of two things to the log-odds that they are one.
const SHARPNESS: f64 = 14.0;

/// Adds the untrained layers to a trunk whose three layers have so many channels.
pub fn add(net: &mut ResNet, channels: [usize; 3]) {
    let ([first, second, third], device) = (channels.map(|channels| channels as i64), net.machine.device);
    net.add_pair("neck.first", [NECK, first, 1, 1]);
    net.add_pair("neck.second", [NECK, second, 1, 1]);
    net.add_pair("neck.third", [4 * NECK, third, 1, 1]);
    net.tensors.add_random("embedding", &[CHANNELS as i64, NECK, 1, 1], true, device);
    for (name, last, [inputs, side]) in
        [(MATCHES.0, MATCHES.1, [COMPARISON as i64, 3]), (OBJECTS.0, OBJECTS.1, [NECK, 1])]
    {
        net.add_pair(&format!("{name}.fine"), [DECODER, inputs, side, side]);
        for index in 1..=2 {
            let (layer, norm) = (format!("{name}.coarse.conv{index}"), format!("{name}.coarse.bn{index}"));
            net.add_conv_norm(&layer, &norm, [DECODER, DECODER, 3, 3]);
        }
        net.add_pair(&format!("{name}.coarse.downsample"), [DECODER, DECODER, 1, 1]);
        net.add_up(&format!("{name}.up"), DECODER, DECODER, DECODER);
        net.tensors.add_random(last, &[ANSWERS as i64, DECODER, 1, 1], false, device);
        net.tensors.0.insert(format!("{last}.bias"), Tensor::from_slice(&[PRIOR, 0.0, 0.0, 0.0, 0.0]).to(device));
    }
}

/// Merges the trunk's three layers.
pub fn neck(net: &ResNet, [first, second, third]: &[Tensor; 3]) -> Tensor {
    let sum = net.pair("neck.third", third, 1).pixel_shuffle(2) + net.pair("neck.second", second, 1);
    (net.pair("neck.first", first, 1) + sum).relu()
}

/// The cells as (scene, row, column, channel): each head's unit vectors, and the edges.
pub fn encode(net: &ResNet, neck: &Tensor) -> (Tensor, Tensor) {
    let cells = net.conv("embedding", neck, 1).to_kind(Kind::Float);
    let cells = cells.permute([0, 2, 3, 1]).split_with_sizes([MATCHED, EDGES as i64], 3);
    (unit_heads(&cells[0]), cells[1].clamp(-f64::from(RANGE), RANGE.into()))
}

fn unit_heads(vectors: &Tensor) -> Tensor {
    unit(&vectors.unflatten(-1, [HEADS as i64, HEAD as i64]), -1).flatten(-2, -1)
}

/// The templates of `boxes`, which are (scene, box, side), as (scene and box, row, column, channel).
pub fn templates(vectors: &Tensor, boxes: &Tensor) -> Tensor {
    let (side, floats) = (vectors.size()[1], (Kind::Float, boxes.device()));
    let steps = (Tensor::arange(PARTS as i64, floats) + 0.5) / PARTS as f64;
    // The share that each part has of each row or column of cells.
    let shares = |axis: i64| {
        let (from, to) = (boxes.narrow(2, axis, 1), boxes.narrow(2, axis + 2, 1));
        let along = ((&from + (to - &from) * &steps - 0.5) / CELL as f64).clamp(0, side - 1);
        (1.0f64 - (along.unsqueeze(3) - Tensor::arange(side, floats)).abs()).relu()
    };
    let (across, down) = (shares(0).unsqueeze(2).unsqueeze(4), shares(1).unsqueeze(3).unsqueeze(5));
    let parts = (across * down).flatten(4, 5).flatten(1, 3).bmm(&vectors.flatten(1, 2));
    unit_heads(&parts).view([-1, PARTS as i64, PARTS as i64, MATCHED])
}

/// Each scene with its own template.
pub fn compare((vectors, edges): &(Tensor, Tensor), templates: &Tensor, aspects: &Tensor) -> Tensor {
    let heads = |vectors: &Tensor| vectors.flatten(1, 2).split(HEAD as i64, 2);
    let cosines = heads(vectors).into_iter().zip(heads(templates));
    let cosines: Vec<_> =
        cosines.map(|(cells, parts)| cells.bmm(&(parts * f64::from(RANGE)).transpose(1, 2))).collect();
    let greatest: Vec<_> = cosines.iter().map(|cosines| cosines.max_dim(2, true).0).collect();
    let shape = aspects.log().view([-1, 1, 1]).expand_as(&greatest[0]);
    let channels: Vec<_> = cosines.into_iter().chain(greatest).chain([shape, edges.flatten(1, 2)]).collect();
    Tensor::cat(&channels, 2).unflatten(1, &edges.size()[1..3]).permute([0, 3, 1, 2])
}

/// The log-odds of each cell, and its distances to the box's sides in samples.
pub fn decode(net: &ResNet, (name, last): (&str, &str), input: &Tensor) -> [Tensor; 2] {
    let fine = net.pair(&format!("{name}.fine"), &net.machine.admit(input), 1).relu();
    let cells = net.up(&format!("{name}.up"), &net.block(&format!("{name}.coarse"), fine.shallow_clone(), 2), &fine);
    let maps = net.conv(last, &cells, 1).to_kind(Kind::Float);
    let sides = maps.narrow(1, 1, 4).clamp(-f64::from(LONGEST), LONGEST.into()).exp() * f64::from(THING / 2.0);
    [maps.select(1, 0), sides]
}

pub fn losses(net: &ResNet, batch: &Batch) -> Vec<(&'static str, f64, Tensor)> {
    let neck = neck(net, &batch.layers);
    let cells = encode(net, &neck);
    let all = templates(&cells.0, &batch.boxes);
    let asked = batch.boxes.flatten(0, 1).index_select(0, &batch.templates).unbind(1);
    let aspects = (&asked[2] - &asked[0]) / (&asked[3] - &asked[1]);
    let comparison = compare(&cells, &all.index_select(0, &batch.templates), &aspects);
    let [place, boxes] = errors(decode(net, MATCHES, &comparison), &batch.truth);
    let (scenes, truth) = &batch.objects;
    let [object_place, object_boxes] = errors(decode(net, OBJECTS, &neck.index_select(0, scenes)), truth);
    vec![
        ("place", 1.0, place),
        ("box", 2.0, boxes),
        ("identity", 0.2, confusion(&all, batch)),
        ("object place", 0.5, object_place),
        ("object box", 1.0, object_boxes),
    ]
}

/// Of the middles and of the boxes. Cells that are nearly right count for little, since most are.
fn errors([log_odds, sides]: [Tensor; 2], truth: &Tensor) -> [Tensor; 2] {
    let [middle, weight, box_weight] =
        [MIDDLE, MIDDLE_WEIGHT, BOX_WEIGHT].map(|channel| truth.select(1, channel as i64));
    let hardness = ((log_odds.sigmoid() - &middle).abs().detach() + 0.02) * &weight;
    let misplaced = log_odds.binary_cross_entropy_with_logits(&middle, Some(hardness), None, Reduction::Sum);
    let misfit = (&box_weight * (1.0f64 - overlap(&sides, &truth.narrow(1, 0, 4)))).sum(None);
    [misplaced / ((middle * weight).sum(None) + 1.0), misfit / (box_weight.sum(None) + 1e-3)]
}

/// Of boxes that are given by their distances from one cell.
fn overlap(ours: &Tensor, theirs: &Tensor) -> Tensor {
    let area = |sides: &Tensor| (sides.select(1, 0) + sides.select(1, 2)) * (sides.select(1, 1) + sides.select(1, 3));
    let shared = area(&ours.minimum(theirs));
    &shared / (area(ours) + area(theirs) - &shared)
}

/// How surely each template of a pair's first scene is taken for another individual's, among all second scenes.
fn confusion(templates: &Tensor, batch: &Batch) -> Tensor {
    let rows = unit_heads(&templates.sum_dim_intlist(2, false, None)).flatten(1, 2);
    let [(first, ours), (second, theirs)] = &batch.plain;
    let likeness = rows.index_select(0, first).matmul(&rows.index_select(0, second).tr()) / (HEADS * PARTS) as f64;
    let is_same = ours.unsqueeze(1).eq_tensor(theirs).to_kind(Kind::Float);
    -((likeness * SHARPNESS).log_softmax(1, None) * &is_same).sum(None) / (is_same.sum(None) + 1e-3)
}
