//! End-to-end tests of the built binary, with real git and real components.

mod agents;
mod authoring;
mod bundles;
mod claude;
mod commands;
mod ecosystems;
mod forges;
mod gates;
mod git_features;
mod input;
mod landing;
mod manual;
mod markets;
mod oci;
mod parallel;
mod pins;
mod plugins;
mod queue;
mod recovery;
mod support;
mod web;
mod workspaces;
