//! A row of the table of programs.

/// What a program does to its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operands {
    Read,
    /// Changes each, through links.
    All,
    /// Changes each, or with none the current directory.
    AllOrHere,
    /// Removes each name.
    Entries,
    /// Makes each directory that is missing.
    Directories,
    First,
    FirstOrHere,
    /// Writes the last of two or more.
    Last,
    Copy,
    Move,
    /// Changes files in the current directory.
    Here,
    /// Leaves the output of a build in the current directory.
    Build,
    /// Writes in a fixed place.
    At(&'static str),
}

/// Each text is a list of words that spaces separate.
pub struct Row {
    pub names: &'static str,
    pub operands: Operands,
    pub skipped: usize,
    pub verbs: &'static str,
    pub when: &'static str,
    pub when_given: &'static str,
    pub unless: &'static str,
    pub takes: &'static str,
    pub outputs: &'static str,
    pub instead: &'static str,
    pub variables: &'static str,
    pub target: &'static str,
    pub enters: &'static str,
    pub beside: &'static str,
    pub after_one_unless: &'static str,
}

#[rustfmt::skip]
pub const fn row(names: &'static str, operands: Operands) -> Row {
    Row {
        names, operands, skipped: 0, verbs: "", when: "", when_given: "", unless: "", takes: "", outputs: "",
        instead: "", variables: "", target: "", enters: "", beside: "", after_one_unless: "",
    }
}

macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        $($(#[$doc])* pub const fn $field(mut self, words: &'static str) -> Self {
            self.$field = words;
            self
        })*
    };
}

impl Row {
    setters! {
        /// The row fits only if the first operand is one of these.
        verbs,
        /// The row fits only with one of these options.
        when,
        /// The row fits only if an operand holds one of these words.
        when_given,
        /// The row does not fit with any of these options.
        unless,
        /// Options whose value is of no interest.
        takes,
        /// Options whose value is written as well.
        outputs,
        /// Options whose value is written in place of the usual.
        instead,
        /// Variables, assigned in the line, of which the first names the place that is written.
        variables,
        /// Options that name the directory to copy or move into.
        target,
        /// Options that change directory.
        enters,
        /// Options that change to the directory of a file.
        beside,
        /// The first operand is a script or a mode, unless one of these options gives that.
        after_one_unless,
    }

    /// The first `count` operands are not paths.
    pub const fn after(mut self, count: usize) -> Self {
        self.skipped = count;
        self
    }
}
