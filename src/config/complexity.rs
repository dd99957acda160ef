//! How hard a task is, which can choose its model.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Complexity {
    Easy,
    Medium,
    Complex,
    VeryComplex,
}

impl Complexity {
    pub const ALL: [Self; 4] = [Self::Easy, Self::Medium, Self::Complex, Self::VeryComplex];

    /// The tier that `text` starts with.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text
            .trim_start_matches(|c: char| !c.is_alphabetic())
            .to_lowercase()
            .replace([' ', '-'], "_");
        Self::ALL.into_iter().find(|tier| text.starts_with(tier.name()))
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}
