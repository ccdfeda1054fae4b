package work

// Question is put to an engine that gets no tools.
type Question struct {
	Owner           Owner
	Engine, Project string
	// Conversation is the one that its model calls belong to, if any.
	Conversation string
	// Lasting keeps the engine's home for that conversation, if it answers. Session is then an earlier Answer's, to go on from.
	Lasting bool
	Session string
	// Prompt learns whether the engine still has that session.
	Prompt func(resumed bool) string
}

// Answer is what the engine said, and in which session.
type Answer struct {
	Text, Session string
	Resumed       bool
}
