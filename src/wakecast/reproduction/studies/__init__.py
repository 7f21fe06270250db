"""Each paper's experiments and claims, as declarations for the runner."""

from wakecast.reproduction.studies import ab_lgru, atten_lstm, dqe_stien, seq2seq_ca, tcn_abilstm

STUDIES = {paper.MODEL: paper.STUDY for paper in (tcn_abilstm, seq2seq_ca, ab_lgru, atten_lstm, dqe_stien)}
