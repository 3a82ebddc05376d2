"""The paper's two large networks, each trained until it stops early. It takes minutes on a GPU, and hours on a CPU."""

from benchmarks import tables
from benchmarks.runs import print_table
from benchmarks.studies.trial import TRIALS, held_out_fifth, run_trial, spread

VARIANTS = {
    "ResNet50": {"model": "resnet50", "regularizer": "none"},
    "paper-size Swin, max-minus": {"model": "swin-paper"},
}


def main() -> None:
    source, rows = tables.load(tables.parser(__doc__).parse_args().data, "pima"), []
    for variant, options in VARIANTS.items():
        results = [run_trial(held_out_fifth(source, trial), trial, **options) for trial in TRIALS]
        figures = (spread([each[name] for each in results]) for name in ("log_loss", "accuracy", "macro_f1"))
        epochs = [len(each["history"]["training_loss"]) for each in results]
        rows.append((variant, *figures, f"{min(epochs)} to {max(epochs)}"))
    print_table("On pima", ["variant", "log loss", "accuracy", "macro F1", "epochs"], rows)


if __name__ == "__main__":
    main()
