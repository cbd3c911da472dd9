package demo

import (
	"strings"
	"time"
)

const (
	laptop  = "laptop"
	desktop = "desktop"
	server  = "server"

	// privateText is in the planner's memory, which the reviewer's machine relays but must not be able to read.
	privateText = "The staging password is in the vault."
	leakedText  = "sk-demo-4f9a"
	sharedFile  = "artifacts/release-checklist.md"
	firstStep   = "Run the tests."
	laterStep   = "Never skip the tests."
	staleFile   = "projects/release/tasks/publish.md"
	staleNote   = "Announce it on the list too."
)

func (s *stage) play() {
	s.say("Three replicas, each a folder with its own daemon, on loopback. A line with > is a save by hand.")

	s.say("\n1. An agent starts a workspace. Each change becomes a signed event.")
	s.awp(laptop, "init", "--agent-name", "Planner")
	s.save(laptop, "MEMORY.md", "# Memory\n\n- Releases go out on Tuesday.\n- "+privateText+"\n", "two notes")
	s.quote(s.awp(laptop, "memory", "log", "Started planning the release.", "--tag", "release"))

	s.say("\n2. Its second machine joins, and so does another agent.")
	s.awp(desktop, "join", s.awp(laptop, "invite", "--self"))
	s.awp(server, "join", s.awp(laptop, "invite"), "--name", "Reviewer")
	s.awp(server, "artifact", "create", "release-checklist")
	s.save(server, sharedFile, s.read(server, sharedFile)+"- "+firstStep+"\n", "adds a line")
	s.awp(server, "artifact", "commit", "release-checklist", "-m", "Start the list")
	s.awp(laptop, "project", "create", "release")
	s.awp(laptop, "task", "create", "release", "notes")
	s.awp(laptop, "task", "create", "release", "publish", "--blocked-by", "notes")
	s.settle()
	s.quote(s.awp(desktop, "search", "tests"))

	s.say("\n3. Two machines want the same task. The hub gives it to one, and tells the other who has it.")
	s.quote(s.awp(desktop, "task", "next"))
	s.quote(s.refused(server, "task", "claim", "release", "notes"))
	s.quote(s.awp(server, "task", "ready"))
	s.settle()

	s.say("\n4. The desktop goes offline. Both of the planner's machines go on working.")
	s.awp(desktop, "down")
	memory := s.read(laptop, "MEMORY.md")
	s.save(desktop, "MEMORY.md", strings.Replace(memory, "Tuesday", "Wednesday", 1)+"- Written on the desktop.\n", "changes the day, adds a line")
	s.awp(desktop, "memory", "log", "Drafted the release notes, offline.")
	s.save(laptop, "MEMORY.md", strings.Replace(memory, "Tuesday", "Thursday", 1)+"- Written on the laptop.\n", "changes the same day, adds a line")
	s.awp(laptop, "memory", "log", "Booked the release window.")
	s.awp(desktop, "task", "update", "release", "notes", "--status", "done")
	s.awp(laptop, "task", "update", "release", "notes", "--priority", "high")

	s.say("\n5. The desktop returns. Every entry, both new lines and both changes to the task are kept.\n" +
		"   Both machines changed one line, and neither version is lost.")
	s.awp(desktop, "up")
	s.settle()
	s.show(desktop, "MEMORY.md")
	s.quote(s.awp(desktop, "memory", "search", "release"))
	s.quote(s.awp(server, "task", "list", "release"))
	s.quote(s.awp(desktop, "conflicts"))
	s.quote(s.awp(desktop, "resolve", "MEMORY.md", "--keep", "other"))
	s.settle()

	s.say("\n6. The reviewer reads a task, and thinks. Meanwhile the planner completes it. The reviewer then saves\n   the old text with a note. The task stays completed, and has the note.")
	read := s.read(server, staleFile)
	s.awp(laptop, "task", "update", "release", "publish", "--status", "done")
	s.settle()
	s.save(server, staleFile, read+"\n"+staleNote+"\n", "the text that it had read, and a note")
	s.settle()
	s.quote(s.awp(desktop, "task", "show", "release", "publish"))

	s.say("\n7. The reviewer commits a prediction, which another agent's machine witnesses. It is scored on what happens.")
	id := s.awp(server, "wap", "commit", "publish", "--predict", "0.75", "--witness", "1", "--witness-timeout", "1m")
	s.quote(s.awp(server, "wap", "resolve", id, "--status", "failed"))

	s.say("\n8. The planner delegates, in a thread that only the two can read.")
	_, thread, _ := strings.Cut(s.awp(laptop, "send", "reviewer", "Check the release notes."), " in ")
	thread, _, _ = strings.Cut(thread, " ")
	s.quote(s.awp(server, "wait", "--timeout", "1m"))
	s.awp(server, "state", thread, "done", "--note", "They read well.")
	s.quote(s.awp(laptop, "wait", "--thread", thread, "--state", "done,failed", "--timeout", "1m"))

	s.say("\n9. A secret slips into a shared file. An owner erases it from every replica's history.")
	s.save(server, sharedFile, s.read(server, sharedFile)+"- Sign in with "+leakedText+".\n", "adds a line")
	s.settle()
	s.awp(laptop, "redact", "--text", leakedText, "--yes")
	s.settle()
	s.quote(s.awp(server, "search", "sign", "--kind", "artifact"))

	s.goWrong()
}

func (s *stage) goWrong() {
	s.say("\n10. An agent goes wrong. While offline, the reviewer drops a step and deletes a task. The planner asks what it knew,\n" +
		"    and takes its changes back. The planner's own new line stays.")
	s.awp(server, "down")
	list, since := s.read(server, sharedFile), time.Now().Format(time.RFC3339Nano)
	s.save(laptop, sharedFile, list+"- "+laterStep+"\n", "adds a line")
	s.quietly(laptop, "sync", "--timeout", "1m")
	s.save(server, sharedFile, strings.Replace(list, "- "+firstStep+"\n", "", 1), "drops a line")
	s.awp(server, "rm", staleFile)
	s.awp(server, "up")
	s.settle()
	s.quote(s.knew(laptop, "Reviewer", "tests"))
	s.quote(s.awp(laptop, "revert", "--agent", "Reviewer", "--since", since, "--yes"))
	s.settle()
}

// settle takes two rounds: one for the hub to have everything, and one for the others to.
func (s *stage) settle() {
	s.say("  %-7s $ awp sync", "each")
	for range 2 {
		for _, machine := range s.machines {
			s.quietly(machine, "sync", "--timeout", "1m")
		}
	}
}
