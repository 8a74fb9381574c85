//! energies
