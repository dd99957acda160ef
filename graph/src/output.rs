//! The values on the edges.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::NodeId;

/// What a node will give: a `T`, or the `E` with which it or a node before it failed.
///
/// The value lives only as long as a handle does, so it is freed once its dependents have it.
#[derive(Debug)]
pub struct Output<T, E> {
    pub(crate) id: NodeId,
    pub(crate) cell: Rc<OnceCell<Result<T, E>>>,
}

impl<T, E> Clone for Output<T, E> {
    fn clone(&self) -> Self {
        Self { id: self.id, cell: self.cell.clone() }
    }
}

impl<T: Clone, E: Clone> Output<T, E> {
    /// The node that gives it.
    pub fn id(&self) -> NodeId {
        self.id
    }

    /// How the node ended.
    ///
    /// # Panics
    ///
    /// If it has not.
    pub fn result(&self) -> Result<T, E> {
        self.cell.get().expect("an output is read only after its node has ended").clone()
    }
}

/// What a node needs: an [`Output`], or a tuple, `Vec` or [`Outcome`] of them.
pub trait Inputs<E>: 'static {
    /// What the node receives.
    type Values;

    /// The nodes that have to end first.
    fn ids(&self) -> Vec<NodeId>;

    /// The values, or the first error among them.
    fn values(self) -> Result<Self::Values, E>;
}

impl<T: Clone + 'static, E: Clone + 'static> Inputs<E> for Output<T, E> {
    type Values = T;

    fn ids(&self) -> Vec<NodeId> {
        vec![self.id]
    }

    fn values(self) -> Result<T, E> {
        self.result()
    }
}

/// Inputs whose failure does not stop the node, which receives a `Result` instead.
#[derive(Clone, Debug)]
pub struct Outcome<I>(pub I);

impl<E, I: Inputs<E>> Inputs<E> for Outcome<I> {
    type Values = Result<I::Values, E>;

    fn ids(&self) -> Vec<NodeId> {
        self.0.ids()
    }

    fn values(self) -> Result<Self::Values, E> {
        Ok(self.0.values())
    }
}

impl<E, I: Inputs<E>> Inputs<E> for Vec<I> {
    type Values = Vec<I::Values>;

    fn ids(&self) -> Vec<NodeId> {
        self.iter().flat_map(I::ids).collect()
    }

    fn values(self) -> Result<Self::Values, E> {
        self.into_iter().map(I::values).collect()
    }
}

impl<E> Inputs<E> for () {
    type Values = ();

    fn ids(&self) -> Vec<NodeId> {
        Vec::new()
    }

    fn values(self) -> Result<(), E> {
        Ok(())
    }
}

impl<E, A: Inputs<E>, B: Inputs<E>> Inputs<E> for (A, B) {
    type Values = (A::Values, B::Values);

    fn ids(&self) -> Vec<NodeId> {
        [self.0.ids(), self.1.ids()].concat()
    }

    fn values(self) -> Result<Self::Values, E> {
        Ok((self.0.values()?, self.1.values()?))
    }
}
