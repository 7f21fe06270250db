"""DQE-STIEN, section 3: single ships, ablations, steps, sweeps, and series from other fields."""

from wakecast.reproduction import figures, protocols, series
from wakecast.reproduction.declarations import Arm, Claim, Experiment, Study, extra_arms
from wakecast.reproduction.metrics import DISTANCE, MAE, MAPE, MEGAFLOPS, MSE, PARAMETERS, PREDICTING_S, RMSE

MODEL = "dqe-stien"
RIVALS = ["cnn", "cnn-gru", "cnn-lstm", "position-kalman", "holt-winters", "arima"]
COMPARATORS = ["cnn", "cnn-gru"]
SERIES_ERRORS = [MAE, MSE, RMSE, MAPE]
ERRORS = [DISTANCE, *SERIES_ERRORS]
# How much worse the paper finds each: the range of its PRR.
ABLATIONS = {
    "dqe-stien-no-encoders": (0.12, 0.60),
    "dqe-stien-no-cleaning": (0.08, 0.55),
    "dqe-stien-no-motion": (0.04, 0.29),
    "dqe-stien-no-convolution": (0.03, 0.25),
    "dqe-stien-lstm": (0.01, 0.03),
}
# Steps in, and steps out.
SHORT_HISTORY = [(30, 5), (30, 10), (30, 30)]
LONG_HISTORY = [(60, 5), (60, 10), (60, 30)]
STEPS = [*SHORT_HISTORY, *LONG_HISTORY, (60, 60)]
# The multiples of each setting that are tried.
SWEEPS = {"layers": (0.5, 1.5), "hidden": (0.5, 2)}


def _labels(model: str, steps: list[tuple[int, int]]) -> list[str]:
    return [f"{model} {past}-{ahead}" for past, ahead in steps]


STUDY = Study(
    MODEL,
    "DQE-STIEN",
    interpolation="cubic",
    batches=2400,
    ship_frame_by_default=False,
    smaller={"width": 16, "layers": 2, "hidden": 32},
    variants=[name for name in ABLATIONS if name != "dqe-stien-no-encoders"],
    smaller_batch_size=32,
    experiments=[
        Experiment(
            "Five steps ahead, from thirty",
            subjects=protocols.five_ships,
            arms=[*map(Arm, [MODEL, *RIVALS, *ABLATIONS]), *extra_arms(MODEL)],
            metrics=[*ERRORS, PARAMETERS, MEGAFLOPS, PREDICTING_S],
            claims=[
                Claim("It beats every baseline", metric=DISTANCE, lower=[MODEL], than=RIVALS),
                Claim("It is slower than most", metric=PREDICTING_S, lower=RIVALS, than=[MODEL], most=True),
                *(
                    Claim(
                        f"{name} is {low:.0%} to {high:.0%} worse",
                        metric=DISTANCE,
                        lower=[MODEL],
                        than=[name],
                        by=low / (1 + low),
                    )
                    for name, (low, high) in ABLATIONS.items()
                ),
                Claim(
                    "It beats CNN-GRU on curved stretches",
                    metric=DISTANCE,
                    lower=[MODEL],
                    than=["cnn-gru"],
                    where="turning",
                ),
            ],
            figures=[
                figures.tracks(MODEL, "cnn-gru", motion="straight"),
                figures.tracks(MODEL, "cnn-gru", motion="turning"),
                figures.precision_lost(MODEL, *ABLATIONS),
                figures.bars(DISTANCE),
            ],
            by=["subject", "motion"],
            headline=True,
        ),
        Experiment(
            "Steps in and out",
            subjects=protocols.first_ship,
            arms=[
                Arm(f"{name} {past}-{ahead}", name, timing={"history": f"{past}m", "horizon": f"{ahead}m"})
                for past, ahead in STEPS
                for name in (MODEL, *COMPARATORS, "dead-reckoning")
            ],
            metrics=ERRORS,
            claims=[
                Claim(
                    "A longer history helps",
                    metric=DISTANCE,
                    lower=_labels(MODEL, LONG_HISTORY),
                    than=_labels(MODEL, SHORT_HISTORY),
                ),
                *(
                    Claim(
                        f"It beats {name} at every length",
                        metric=DISTANCE,
                        lower=_labels(MODEL, STEPS),
                        than=_labels(name, STEPS),
                    )
                    for name in COMPARATORS
                ),
            ],
        ),
        Experiment(
            "Depth and GRU size",
            subjects=protocols.first_ship_unless_full,
            arms=[
                Arm(MODEL),
                *(Arm(f"{name} x {by:g}", MODEL, times={name: by}) for name in SWEEPS for by in SWEEPS[name]),
            ],
            metrics=[DISTANCE],
            claims=[
                Claim(
                    f"The chosen value of {name} is the best",
                    metric=DISTANCE,
                    lower=[MODEL],
                    than=[f"{name} x {by:g}" for by in factors],
                )
                for name, factors in SWEEPS.items()
            ],
            figures=[figures.bars(DISTANCE)],
        ),
        Experiment(
            "A series from another field",
            subjects=series.long_and_short,
            arms=[*map(Arm, [MODEL, *COMPARATORS]), Arm("the last value, held", "dead-reckoning")],
            metrics=SERIES_ERRORS,
            claims=[
                Claim(
                    "It wins on long series", metric=MAE, lower=[MODEL], than=COMPARATORS, where=series.LONG
                ),
                Claim(
                    "It loses on the shortest",
                    metric=MAE,
                    lower=COMPARATORS,
                    than=[MODEL],
                    where=series.SHORT,
                ),
            ],
            by=["subject"],
            on_series=True,
        ),
    ],
    untestable={
        "Its learning rate of 0.0001 is the best": "here each network is given its own best rate",
        "It beats DBDIE, QSD-LSTM, TrajBERT-DSSM and its reference 28": "they are only named in the paper",
        "Its mean distances are 0.54, 1.79, 0.66, 1.09 and 0.55 km": "that is on its own ships",
    },
    notes=[
        "only ships under way are trained on and scored; errors other than the distance are in degrees",
        "the statistical models see the same 30 steps as the networks, "
        "so Holt-Winters' season of 1,140 stays zero",
        "sweeps try multiples of each setting in force; a short run sweeps on the first ship only",
        "the default run takes the busiest ship; one with a chosen budget takes five",
    ],
)
