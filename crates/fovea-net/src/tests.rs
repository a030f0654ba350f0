use fovea_core::geometry::Pixel;
use ndarray::Array3;
use prost::Message;

use super::*;

/// For each retina, PyTorch's answer to [`waves`] from the unfolded weights, at the places that [`probe`] reads.
const PYTORCH: [(Retina, [f32; 8]); 3] = [
    (Retina::WIDE, [-2.607, 1.863, -1.629, -2.716, -4.76, -3.542, 0.024, 0.023]),
    (Retina::NARROW, [-3.113, 1.498, -0.866, -3.341, -5.354, -3.118, -0.118, 0.089]),
    (Retina::TINY, [-1.872, -0.369, -0.324, -4.461, -6.011, -2.788, 0.137, 0.131]),
];

pub(super) fn waves(retina: Retina) -> Array3<f32> {
    Array3::from_shape_fn(retina.shape(), |(channel, ring, wedge)| {
        let (c, y, x) = (channel as f32, ring as f32, wedge as f32);
        (0.11 * y * (c + 1.0) + 0.07 * x).sin() + 0.5 * (0.23 * x - 0.05 * y + c).cos()
    })
}

fn probe(Answer { maps, logits, embedding, .. }: &Answer) -> [f32; 8] {
    let (ring, wedge) = (maps.dim().1 - 1, maps.dim().2 - 1);
    let [first, second, third] = [[0, 0, 0], [5, 2, wedge], [20, ring, 3]].map(|cell| maps[cell]);
    [logits[0], logits[207], logits[999], first, second, third, embedding[[0, 0, 0]], embedding[[127, ring, wedge]]]
}

fn net(device: Device) -> Net {
    Net::new(Model::builtin().unwrap(), device).unwrap()
}

#[test]
fn tract_gives_pytorchs_answers() {
    let net = net(Device::Fp32);
    for (retina, expected) in PYTORCH {
        let answer = net.infer(retina, waves(retina).view(), Wanted::ALL).unwrap();
        for (found, expected) in probe(&answer).into_iter().zip(expected) {
            assert!((found - expected).abs() < 0.01, "{retina:?}: {found} is not {expected}");
        }
        assert_eq!(answer.classes.dim(), (1000, retina.rings / 32, retina.wedges / 32));
        let mean = answer.classes.index_axis(ndarray::Axis(0), 207).mean().unwrap();
        assert!((mean - answer.logits[207]).abs() < 1e-3);
    }
}

#[test]
fn the_fast_path_stays_close_to_fp32() {
    let (fast, exact) = (net(Device::Cpu), net(Device::Fp32));
    for retina in [Retina::WIDE, Retina::TINY] {
        let [fast, exact] = [&fast, &exact].map(|net| net.infer(retina, waves(retina).view(), Wanted::ALL).unwrap());
        let error = |a: &Array3<f32>, b: &Array3<f32>| (a - b).pow2().mean().unwrap().sqrt() / b.std(0.0);
        assert!(error(&fast.maps, &exact.maps) < 0.08);
        assert!(error(&fast.embedding, &exact.embedding) < 0.08);
        assert!(error(&fast.classes, &exact.classes) < 0.08);
        assert!((&fast.logits - &exact.logits).abs().iter().all(|&error| error < 0.5));
    }
}

#[test]
fn every_kernel_and_any_number_of_threads_give_the_same_bits() {
    let picture = Picture::try_from(fovea_core::retina::to_rgb(waves(Retina::WIDE).view())).unwrap();
    let fixations = [Fixation::central_disc(picture.size())];
    let answer = |kernel, threads| {
        let net = Net::with_kernel(Model::builtin().unwrap(), kernel).unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| net.look(&picture, Retina::TINY, &fixations, Wanted::ALL).unwrap())
    };
    let expected = answer(Kernel::Scalar, 1);
    for kernel in Kernel::available() {
        assert!(answer(kernel, 3) == expected, "{kernel:?}");
    }
}

#[test]
fn a_graph_that_the_fast_path_does_not_know_runs_on_tract() {
    let mut file = tract_onnx::pb::ModelProto::decode(Model::builtin().unwrap().bytes()).unwrap();
    let relu = file.graph.as_mut().unwrap().node.iter_mut().find(|node| node.op_type == "Relu").unwrap();
    relu.op_type = "Tanh".into();
    let model = Model::from_bytes(file.encode_to_vec()).unwrap();
    let refusal = Net::new(model.clone(), Device::Cpu).err().unwrap();
    assert!(format!("{refusal:#}").contains("(Tanh)"));
    let net = Net::new(model, Device::Auto).unwrap();
    assert_eq!(net.describe(), "CPU, fp32 (tract)");
    assert_eq!(net.infer(Retina::TINY, waves(Retina::TINY).view(), Wanted::MAPS).unwrap().maps.dim(), (21, 4, 12));
}

#[test]
fn a_graph_with_impossible_numbers_is_refused_on_every_device() {
    use tract_onnx::pb::{GraphProto, NodeProto, TensorProto};

    let builtin = tract_onnx::pb::ModelProto::decode(Model::builtin().unwrap().bytes()).unwrap();
    let refusal = |damage: &dyn Fn(&mut GraphProto)| {
        let mut file = builtin.clone();
        damage(file.graph.as_mut().unwrap());
        let net = Model::from_bytes(file.encode_to_vec()).and_then(|model| Net::new(model, Device::Auto));
        format!("{:#}", net.and_then(|net| net.prepare(Retina::TINY)).unwrap_err())
    };
    let huge = 1 << 40;
    for (name, value) in [("strides", 0), ("pads", huge), ("pads", -1), ("kernel_shape", 0), ("blocksize", 0)] {
        let error = refusal(&|graph| {
            let mut attributes = graph.node.iter_mut().flat_map(|node| &mut node.attribute);
            let attribute = attributes.find(|attribute| attribute.name == name).unwrap();
            attribute.i = value;
            attribute.ints.fill(value);
        });
        assert!(error.contains(&format!("`{name}` has {value}")), "{error}");
    }
    for side in [-1, 0, 5, huge] {
        assert!(refusal(&|graph| graph.initializer[0].dims[0] = side).contains("its shape"), "{side}");
    }
    let error = refusal(&|graph| {
        let int64_data = vec![0, 0, 1 << 24, 0, 0, 0, 0, 0];
        graph.initializer.push(TensorProto {
            name: "by".into(),
            data_type: 7,
            dims: vec![8],
            int64_data,
            ..Default::default()
        });
        let glimpse = graph.input[0].name.clone();
        let inputs = graph.node.iter_mut().flat_map(|node| &mut node.input);
        inputs.filter(|input| **input == glimpse).for_each(|input| *input = "padded".into());
        let (input, output) = (vec![glimpse, "by".into()], vec!["padded".into()]);
        graph.node.insert(0, NodeProto { op_type: "Pad".into(), input, output, ..Default::default() });
    });
    assert!(error.contains("too large"), "{error}");
}

#[test]
fn a_batch_answers_in_order_and_only_what_was_wanted() {
    let net = net(Device::Cpu);
    let picture = Picture::try_from(fovea_core::retina::to_rgb(waves(Retina::WIDE).view())).unwrap();
    let fixations = [20.0, 80.0, 140.0].map(|x| Fixation::new(Pixel::new(x, 40.0), 50.0));
    let batch = net.look(&picture, Retina::TINY, &fixations, Wanted::MAPS).unwrap();
    assert_ne!(batch[0], batch[1]);
    for (fixation, answer) in fixations.into_iter().zip(batch) {
        assert_eq!(answer.maps.dim(), (21, 4, 12));
        assert!(answer.logits.is_empty() && answer.classes.is_empty() && answer.embedding.is_empty());
        assert_eq!(net.look(&picture, Retina::TINY, &[fixation], Wanted::MAPS).unwrap(), [answer]);
    }
}

#[test]
fn a_retina_that_does_not_fit_is_refused() {
    let refusal = |retina| net(Device::Cpu).prepare(retina).unwrap_err().to_string();
    assert!(refusal(Retina::CARTESIAN).contains("not made for a Cartesian retina"));
    assert!(refusal(Retina { rings: 40, ..Retina::TINY }).contains("multiples of 32"));
}

#[test]
fn a_wrong_model_is_refused_with_its_cause() {
    let refusal = |bytes: Vec<u8>| format!("{:#}", Model::from_bytes(bytes).unwrap_err());
    let with = |properties: &[(&str, &str)]| {
        let property = |&(key, value): &(&str, &str)| onnx::Property { key: key.into(), value: value.into() };
        let properties = properties.iter().map(property).collect();
        onnx::File { ir_version: 8, graph: Some(onnx::Graph::default()), properties }.encode_to_vec()
    };
    let model = Model::builtin().unwrap();
    assert!(refusal(Vec::new()).contains("empty"));
    assert!(refusal(b"\x89PNG\r\n".into()).contains("not an ONNX file"));
    for length in [1, 2, 1000, 1_000_000, model.bytes().len() - 1] {
        assert!(refusal(model.bytes()[..length].into()).contains("cut short"), "{length}");
    }
    assert!(refusal(with(&[("author", "someone")])).contains("another program's model"));
    assert!(refusal(with(&[("fovea-edge.format", "2")])).contains("format version 2"));
    assert!(refusal(with(&[("fovea-edge.format", "1"), ("fovea-edge.metadata", "{")])).contains("damaged"));
    let missing = Model::load("no/such.onnx".as_ref()).unwrap_err();
    assert!(format!("{missing:#}").contains("no/such.onnx: No such file"));
}
