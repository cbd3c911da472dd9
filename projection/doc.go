// Package projection turns a journal's events into files, and hand edits into events.
//
// Each part of an event is one [Change] to one file. A file is its changes applied in the fold order,
// and applying one is pure: no clock, disk, network or map order. So replicas with the same events, local
// agents and fold version hold the same bytes. An [Area] adds kinds of change; those for plain documents
// ([Save], [Move], [Removal], [Resolution]) are built in.
//
// [State] keeps the result in the journal's store, as a cache that it rebuilds when it must. It enforces
// every rule itself, since a member may run any code: a change that breaks one is void, on every replica
// alike. A late event refolds only its own files.
package projection
