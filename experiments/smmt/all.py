"""Every table and figure of SMMT."""

from cdr_and_split import cdr_and_split
from figure4_confusion import figure4
from figure5_training_time import figure5
from figure7_mask_ratio import figure7
from missing_modalities import missing_modalities
from paper import PAPER
from table2_demographics import table2
from table3_data_sizes import table3
from table4_diagnostic import table4
from table5_energy import table5
from table6_ablation import table6

from keras_ad.cli.experiments import main

if __name__ == "__main__":
    tables = table2, table3, table4, table5, table6
    main(PAPER, *tables, figure4, figure5, figure7, missing_modalities, cdr_and_split)
