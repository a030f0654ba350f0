//! PASCAL VOC's XML, which ImageNet's boxes and labelImg use too.

use anyhow::{Context, Result, ensure};
use fovea_core::geometry::Bounds;
use roxmltree::{Document, Node, ParsingOptions};

use super::{Frame, Object};

/// Enough for some 30,000 objects.
const MAX_NODES: u32 = 1_000_000;

fn child<'a>(node: Node<'a, 'a>, tag: &str) -> Result<Node<'a, 'a>> {
    let line = || node.document().text_pos_at(node.range().start).row;
    let found = node.children().find(|child| child.has_tag_name(tag));
    found.with_context(|| format!("<{}> on line {} has no <{tag}>", node.tag_name().name(), line()))
}

fn number(node: Node, tag: &str) -> Result<f32> {
    let text = child(node, tag)?.text().unwrap_or_default().trim();
    text.parse().with_context(|| format!("<{tag}> is {text:?}, not a number"))
}

pub fn parse(xml: &str) -> Result<(Frame, Vec<Object>)> {
    // A few entities can stand for gigabytes of text.
    ensure!(!xml.contains("<!ENTITY"), "it declares XML entities; write their text out");
    let options = ParsingOptions { allow_dtd: true, nodes_limit: MAX_NODES, ..ParsingOptions::default() };
    let document = Document::parse_with_options(xml.trim_start(), options).context("it is not well-formed XML")?;
    let root = document.root_element();
    ensure!(root.has_tag_name("annotation"), "it holds <{}>, not a VOC <annotation>", root.tag_name().name());
    let side = |tag| number(child(root, "size").ok()?, tag).ok();
    let objects = root.children().filter(|node| node.has_tag_name("object")).map(object);
    Ok((Frame::declared(side("width"), side("height")), objects.collect::<Result<_>>()?))
}

/// VOC numbers pixels from 1, and a box includes its last pixel.
fn object(node: Node) -> Result<Object> {
    let name = child(node, "name")?.text().unwrap_or_default().trim();
    ensure!(!name.is_empty(), "an <object> has an empty <name>");
    let corner = |tag| number(child(node, "bndbox")?, tag);
    let (left, top) = (corner("xmin")? - 1.0, corner("ymin")? - 1.0);
    Ok(Object::new(name, Some(Bounds { left, top, right: corner("xmax")?, bottom: corner("ymax")? })))
}
