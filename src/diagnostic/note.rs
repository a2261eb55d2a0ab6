//! Things that the reader of a result should know.

use schemars::JsonSchema;
use serde::Serialize;

/// Something the reader of a result should know.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Note {
    /// A stable name for this kind of note.
    #[schemars(with = "String")]
    pub code: NoteCode,
    /// The note in words, which may change between releases.
    pub message: String,
    /// Whether it only restates a default or calls something harmless, which keeps it off standard error.
    #[serde(skip)]
    pub is_routine: bool,
}

impl Note {
    /// A note that is not routine. `message` is one or more whole sentences.
    pub fn new(code: NoteCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), is_routine: false }
    }

    /// A routine note stays off standard error.
    pub fn routine_if(self, is_routine: bool) -> Self {
        Self { is_routine, ..self }
    }
}

/// Each kind of note. Scripts match these names in the JSON, so none may be renamed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteCode {
    AbsentLabel,
    Absorbed,
    AveragedOver,
    BadRows,
    BinaryResponse,
    Collinear,
    ComparableFigures,
    ConditionNumber,
    Covariance,
    DependentRestrictions,
    DependentRows,
    Divergences,
    ErrorsOverstated,
    Event,
    ExactPlane,
    Extrapolation,
    FailedFit,
    Footnote,
    FormulaSuspect,
    HeavyTails,
    HighRhat,
    InstrumentsDisagree,
    LateKeys,
    LowEss,
    MissingValues,
    NegativeVariance,
    NoClusterVariation,
    NoDegreesOfFreedom,
    NoDensity,
    NoFStatistic,
    NoHypothesisTest,
    NoInterval,
    NoInverse,
    NoRobustError,
    NoUnequalVariance,
    NotUnique,
    NothingRemoved,
    ObservedErrors,
    Overdispersion,
    PerfectFit,
    PoorFit,
    PossibleTotalsRow,
    ReferenceLevels,
    Reinterpreted,
    RepeatedHeader,
    Score,
    SecondMode,
    SeparatedLevels,
    SharedRows,
    Sheet,
    SimilarLevels,
    SingleLevel,
    Singletons,
    SkewedErrors,
    SparseTail,
    Title,
    TotalsRow,
    TreeDepth,
    TypeIiTest,
    Unanswered,
    UnboundedInverse,
    Uncentered,
    Undetermined,
    UnequalVariance,
    UnequalVarianceRemains,
    UnitLeverage,
    UnitsRow,
    UnseenLevels,
    UnusableColumn,
    VarianceTerms,
    WeakInstruments,
    ZeroPadded,
    ZeroWeights,
}
