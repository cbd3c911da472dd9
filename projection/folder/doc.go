// Package folder keeps a folder in step with a [projection.State].
//
// It remembers the versions that each file has lately had there. A file that differs from the last is a save, and is
// journaled against the closest of them before anything replaces it. One that has gone is a move or a deletion.
// What looks like an accident, or is git's doing, is reported and does not spread.
package folder
