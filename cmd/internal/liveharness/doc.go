// Package liveharness tests awp in the real agent harnesses, each against a scripted model. .ci/harnesses runs it.
package liveharness
