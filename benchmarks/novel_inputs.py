"""How many ordinary test rows are taken for novel inputs, over several splits. The target is under 1%.

python -m benchmarks.novel_inputs --data FOLDER
"""

import numpy as np

from benchmarks.policy_data import TRAINING_ROWS, parser, training_mask
from demur.bundle.novelty import Novelty
from demur_training.tables.features import learn_features
from demur_training.tables.reading import read_table
from demur_training.tables.table import ReadOptions
from demur_training.tables.values import read_values

SPLITS = 40  # of a set that has no split of its own


def main() -> None:
    folder = parser(__doc__).parse_args().data
    print("| data | training rows | novel: mean | worst split |\n| --- | --- | --- | --- |")
    for path in sorted(folder.glob("*.csv.gz")):
        name, table = path.name.removesuffix(".csv.gz"), read_table(path, ["label"], ReadOptions())
        shares = []
        for seed in range(1 if name in TRAINING_ROWS else SPLITS):
            training = training_mask(name, len(table), seed)
            learnt = training & (np.random.default_rng([seed, 1]).random(len(table)) < 0.8)  # `train` holds a fifth out
            features = learn_features(table, [column for column in table.cells if column != "label"], learnt, {})
            shares.append(Novelty(features).of(read_values(table.keep(~training), features)).mean())
        print(f"| {name} | {training.sum():,} | {np.mean(shares):.3%} | {max(shares):.3%} |", flush=True)


if __name__ == "__main__":
    main()
