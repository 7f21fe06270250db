"""Atten-LSTM, section 4: five steps of two minutes, among neighbours."""

from wakecast.reproduction import figures, protocols
from wakecast.reproduction.declarations import Arm, Claim, Experiment, Study, extra_arms
from wakecast.reproduction.metrics import DISTANCE, MAE, RMSE

MODEL = "atten-lstm"
RIVALS = ["lstm", "ga-bp"]
STEP_MINUTES = 2
CHOSEN_STEPS = 6
# By the number of steps of input.
WINDOWS = {
    steps: Arm(f"{steps} steps in", MODEL, timing={"history": f"{STEP_MINUTES * steps}m"})
    for steps in (2, 4, 6, 8, 10)
}

STUDY = Study(
    MODEL,
    "Atten-LSTM",
    interpolation="linear",
    batches=4000,
    ship_frame_by_default=False,
    smaller={"hidden": 48, "embedding": 24, "neighbours": 4},
    batch_size=256,
    # The paper has about 400. With 20,000, its network takes over 4,000 batches to converge.
    smaller_training_cases=5000,
    experiments=[
        Experiment(
            "Five steps ahead, from six",
            subjects=protocols.seventy_thirty,
            arms=[Arm(MODEL), *map(Arm, RIVALS), *extra_arms(MODEL)],
            metrics=[MAE, RMSE, DISTANCE],
            claims=[
                Claim(
                    f"{better} has a lower {metric.name} than {worse}",
                    metric=metric,
                    lower=[better],
                    than=[worse],
                )
                for better, worse in ((MODEL, "lstm"), ("lstm", "ga-bp"))
                for metric in (MAE, RMSE)
            ],
            figures=[
                figures.tracks(MODEL, *RIVALS),
                figures.tracks_in_time(MODEL, *RIVALS),
                figures.bars(DISTANCE),
            ],
            by=["ship type"],
            headline=True,
        ),
        Experiment(
            "The length of the input",
            subjects=protocols.seventy_thirty,
            arms=list(WINDOWS.values()),
            metrics=[MAE, RMSE, DISTANCE],
            claims=[
                Claim(
                    "Six steps in are best",
                    metric=RMSE,
                    lower=[WINDOWS[CHOSEN_STEPS].label],
                    than=[arm.label for steps, arm in WINDOWS.items() if steps != CHOSEN_STEPS],
                )
            ],
            figures=[figures.bars(RMSE)],
        ),
        Experiment(
            "Cross-validation within the training part",
            subjects=protocols.folds_of_the_seventy,
            arms=[Arm(MODEL), *map(Arm, RIVALS), Arm("dead-reckoning")],
            metrics=[RMSE, MAE, DISTANCE],
            by=["subject"],
        ),
        Experiment(
            "Recursively, to three times the horizon",
            subjects=protocols.seventy_thirty,
            arms=[
                Arm(name, timing={"horizon": "30m"}) for name in (MODEL, *RIVALS, "dead-reckoning", "wake")
            ],
            metrics=[MAE, RMSE, DISTANCE],
        ),
    ],
    untestable={},
    notes=[
        "one model learns from all ships, where the paper trains on about 400 points of one; "
        "the split is 70 / 30 by time",
        "each fold of the cross-validation trains only on what came before it; "
        "a short run has three folds, not ten",
        "MAE and RMSE are of longitude and latitude, in degrees",
    ],
)
