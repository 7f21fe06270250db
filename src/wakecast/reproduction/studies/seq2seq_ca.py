"""Seq2Seq-CA, section 4: attentions, window offsets and MPC."""

from wakecast.reproduction import figures, protocols
from wakecast.reproduction.declarations import Arm, Claim, Experiment, Study, extra_arms
from wakecast.reproduction.metrics import (
    DISTANCE,
    PARAMETERS,
    PREDICTING_S,
    ROUND_DEVIATION,
    SCALED_MSE,
    TRAINING_S,
)

MODEL = "seq2seq-ca"
PLAIN = "seq2seq"
FIXED = "seq2seq, fixed offsets"
OTHERS = [f"seq2seq-{kind}" for kind in ("dot", "cosine", "additive", "bilinear")]
SAMPLED = "sampled points"
CORRECTED = "sampled points + MPC"
MEAN_CORRECTED = "means + MPC"

STUDY = Study(
    MODEL,
    "Seq2Seq-CA with MPC correction",
    interpolation="quadratic",
    batches=2000,
    ship_frame_by_default=False,
    smaller={"hidden": 32},
    variants=[*OTHERS, FIXED],
    batch_size=256,
    experiments=[
        Experiment(
            "Twenty steps ahead, from twenty",
            subjects=protocols.hundred_voyages,
            arms=[
                *map(Arm, [MODEL, PLAIN, *OTHERS, "rnn"]),
                Arm(FIXED, PLAIN, {"windows": "fixed"}),
                Arm(SAMPLED, MODEL, sampled=True),
                Arm(CORRECTED, MODEL, sampled=True, mpc=1),
                Arm(MEAN_CORRECTED, MODEL, mpc=1),
                *extra_arms(MODEL),
            ],
            metrics=[SCALED_MSE, ROUND_DEVIATION, DISTANCE, PARAMETERS, TRAINING_S, PREDICTING_S],
            claims=[
                Claim(
                    "It is 17.2% better than Seq2Seq",
                    metric=SCALED_MSE,
                    lower=[MODEL],
                    than=[PLAIN],
                    by=0.172,
                ),
                Claim(
                    "It is 23.4% better than an RNN", metric=SCALED_MSE, lower=[MODEL], than=["rnn"], by=0.234
                ),
                Claim("Concatenation is the best attention", metric=SCALED_MSE, lower=[MODEL], than=OTHERS),
                Claim(
                    "Additive attention is worse than none",
                    metric=SCALED_MSE,
                    lower=[PLAIN],
                    than=["seq2seq-additive"],
                ),
                Claim(
                    "Dot attention is 7.1% steadier",
                    metric=ROUND_DEVIATION,
                    lower=["seq2seq-dot"],
                    than=[MODEL],
                    by=0.071,
                ),
                Claim(
                    "MPC gains 39.9% (over sampled points)",
                    metric=SCALED_MSE,
                    lower=[CORRECTED],
                    than=[SAMPLED],
                    by=0.399,
                ),
                Claim(
                    "MPC gains 39.9% (over the Gaussians' means)",
                    metric=SCALED_MSE,
                    lower=[CORRECTED],
                    than=[MODEL],
                    by=0.399,
                ),
                Claim(
                    "MPC is 9.2% steadier",
                    metric=ROUND_DEVIATION,
                    lower=[CORRECTED],
                    than=[SAMPLED],
                    by=0.092,
                ),
                Claim("Random offsets gain 8.1%", metric=SCALED_MSE, lower=[PLAIN], than=[FIXED], by=0.081),
                Claim(
                    "Random offsets are 73.4% steadier",
                    metric=ROUND_DEVIATION,
                    lower=[PLAIN],
                    than=[FIXED],
                    by=0.734,
                ),
            ],
            figures=[figures.densities(MODEL, CORRECTED), figures.bars(DISTANCE)],
            by=["motion"],
            headline=True,
        )
    ],
    untestable={},
    notes=[
        "the 100 test voyages are drawn from the last fifth by time, not from all, "
        "so that no model learns from their future",
        "each of the 100 rounds tests a random tenth of the windows; MSE is of the position, "
        "on the scale 0..1",
        "MPC changes speed and course once a step, within the paper's limits",
    ],
)
