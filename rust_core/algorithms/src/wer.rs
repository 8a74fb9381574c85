//! wer
