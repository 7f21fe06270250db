"""TCN-ABiLSTM, section 3: one ship, one step ahead."""

from wakecast.reproduction import figures, protocols
from wakecast.reproduction.declarations import Arm, Claim, Experiment, Study, extra_arms
from wakecast.reproduction.metrics import DISTANCE, MAE, R2, RMSE, UNEXPLAINED

MODEL = "tcn-abilstm"
# How much lower it claims its MAE and RMSE to be.
RIVALS = {"lstm": (0.92, 0.93), "bi-lstm": (0.66, 0.72), "bilstm-attention": (0.55, 0.64)}

STUDY = Study(
    MODEL,
    "TCN-ABiLSTM",
    interpolation="linear",
    batches=1200,
    smaller={"channels": 32, "hidden": 32},
    experiments=[
        Experiment(
            "One step ahead, from a window of 20",
            subjects=protocols.one_ship_two_days,
            arms=[Arm(MODEL), *map(Arm, RIVALS), *extra_arms(MODEL)],
            metrics=[MAE, RMSE, R2, DISTANCE],
            claims=[
                *(
                    Claim(
                        f"{metric.name} is {by:.0%} lower than {rival}'s",
                        metric=metric,
                        lower=[MODEL],
                        than=[rival],
                        by=by,
                    )
                    for rival, gains in RIVALS.items()
                    for metric, by in zip((MAE, RMSE), gains, strict=True)
                ),
                Claim("It has the highest R²", metric=UNEXPLAINED, lower=[MODEL], than=list(RIVALS)),
            ],
            figures=[
                figures.tracks(MODEL, "lstm"),
                figures.loss_curves(MODEL, *RIVALS),
                figures.bars(DISTANCE),
            ],
            headline=True,
        )
    ],
    untestable={},
    notes=[
        "the paper trains on a month of one ship; here it is whatever the busiest regular ship has before "
        "its last two days",
        "MAE, RMSE and R² are of longitude and latitude in degrees, "
        "averaged over the two and over the test days",
    ],
)
