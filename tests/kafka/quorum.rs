//! Clusters start again after their metadata log was lost.
