//! What one particular thing looks like, so that it can be told from others of its kind.

use fovea_net::probability;
use ndarray::{Array1, Array2, ArrayView3, Axis};

use super::Glimpse;

/// A unit vector among the cells' embeddings.
#[derive(Clone, Debug, PartialEq)]
pub struct Appearance(Array1<f32>);

impl Appearance {
    /// That of the target's cells in the inner half of a glimpse's rings. `None` if the model has no embedding.
    pub fn at_fixation(glimpse: &Glimpse) -> Option<Self> {
        let (embedding, log_odds) = (glimpse.embedding.as_ref()?, &glimpse.map.log_odds);
        let (_, rings, wedges) = embedding.dim();
        let lengths = lengths(embedding.view());
        let weights = Array2::from_shape_fn((rings, wedges), |(ring, wedge)| {
            // A map from the class weights is coarser than the embedding.
            let cell = (ring * log_odds.nrows() / rings, wedge * log_odds.ncols() / wedges);
            if 2 * ring < rings { 0.0 } else { probability(log_odds[cell]).powi(2) / lengths[[ring, wedge]] }
        });
        let weigh = |channel: ndarray::ArrayView2<f32>| {
            channel.iter().zip(&weights).map(|(value, weight)| value * weight).sum()
        };
        Some(Self::unit(embedding.outer_iter().map(weigh).collect()))
    }

    /// Its cosine with each cell of an embedding.
    pub fn likeness(&self, embedding: ArrayView3<f32>) -> Array2<f32> {
        let mut products = Array2::zeros((embedding.dim().1, embedding.dim().2));
        embedding.outer_iter().zip(&self.0).for_each(|(channel, &own)| products.scaled_add(own, &channel));
        products / lengths(embedding)
    }

    fn unit(vector: Array1<f32>) -> Self {
        let length = vector.dot(&vector).sqrt().max(f32::MIN_POSITIVE);
        Self(vector / length)
    }
}

fn lengths(embedding: ArrayView3<f32>) -> Array2<f32> {
    embedding.fold_axis(Axis(0), 1e-12, |sum, value| sum + value * value).mapv_into(f32::sqrt)
}
