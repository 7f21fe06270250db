"""AB-LGRU, section 2: a curved and a straight route, ten minutes ahead in steps of five seconds."""

from wakecast.core.history import FIELDS
from wakecast.reproduction import figures, protocols
from wakecast.reproduction.declarations import PAPER_FRAME, Arm, Claim, Experiment, Study, extra_arms
from wakecast.reproduction.metrics import DISTANCE, VALIDATION_LOSS, feature_mse
from wakecast.reproduction.protocols import CURVED, STRAIGHT

MODEL = "ab-lgru"
RIVALS = ["lstm", "gru", "bi-lstm", "bi-gru"]
# Shows how much of the error comes from feeding forecasts back.
AT_ONCE = Arm(f"{MODEL}, not fed back", MODEL, {"frame": PAPER_FRAME, "roll": 0})

STUDY = Study(
    MODEL,
    "AB-LGRU",
    interpolation="cubic",
    batches=1600,
    smaller={"hidden": 32},
    variants=[STRAIGHT],
    validation_share=0.2,
    experiments=[
        Experiment(
            "120 steps ahead, from twelve, fed back",
            subjects=protocols.two_routes,
            arms=[Arm(MODEL), *map(Arm, RIVALS), AT_ONCE, *extra_arms(MODEL)],
            metrics=[DISTANCE, *map(feature_mse, FIELDS), VALIDATION_LOSS],
            claims=[
                *(
                    Claim(
                        f"It has the lowest loss on {route}",
                        metric=VALIDATION_LOSS,
                        lower=[MODEL],
                        than=RIVALS,
                        where=route,
                    )
                    for route in (CURVED, STRAIGHT)
                ),
                *(
                    Claim(
                        f"It has the lowest MSE of {name} on {CURVED}",
                        metric=feature_mse(name),
                        lower=[MODEL],
                        than=RIVALS,
                        where=CURVED,
                    )
                    for name in FIELDS
                ),
            ],
            figures=[
                figures.loss_curves(MODEL, *RIVALS),
                figures.features(MODEL, *RIVALS),
                figures.bars(DISTANCE),
            ],
            by=["subject"],
            headline=True,
        )
    ],
    untestable={},
    notes=[
        "routes come from wakecast.typical_routes, since the paper only cites its clustering; "
        "they are of harbour length, 4 to 40 km",
        "the split is 64 / 16 / 20 by time; MSE is on the scale 0..1, "
        "with angles compared the short way round",
        "windows start at real reports and are linear between them; "
        "only the leaking row uses the paper's cubic spline",
    ],
)
