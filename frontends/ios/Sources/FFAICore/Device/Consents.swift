import Observation

/// What the user lets the agent do on this phone. The server never holds or overrides it.
@MainActor @Observable
public final class Consents {
    public enum Answer: Sendable { case refuse, once, always }

    public struct Question: Identifiable, Sendable {
        public let id: String
        public let tool: PhoneTool
        public let detail: String
        /// A task, a schedule or a timer asks, which no remembered consent covers.
        public let unattended: Bool
        var answer: Answer?

        public var mayRemember: Bool { tool.mayRemember && !unattended }
    }

    private let kept: Kept<Set<PhoneTool>>
    private var questions: [Question] = []

    init(store: any Store) { kept = Kept("consents", in: store, initial: []) }

    public var remembered: Set<PhoneTool> { kept.value }

    /// One at a time. It is withdrawn if its call ends.
    public var question: Question? { questions.first { $0.answer == nil } }

    public func answer(_ question: Question, _ answer: Answer) {
        guard let at = questions.firstIndex(where: { $0.id == question.id && $0.answer == nil }) else { return }
        let remembers = answer == .always && question.mayRemember && (try? kept.update { $0.insert(question.tool) }) != nil
        questions[at].answer = answer == .always && !remembers ? .once : answer
    }

    public func revoke(_ tool: PhoneTool) throws { try kept.update { $0.remove(tool) } }

    func covers(_ tool: PhoneTool, unattended: Bool) -> Bool { !unattended && remembered.contains(tool) }

    func ask(_ tool: PhoneTool, detail: String, unattended: Bool) async throws -> Answer {
        let id = newID()
        questions.append(Question(id: id, tool: tool, detail: detail, unattended: unattended))
        defer { questions.removeAll { $0.id == id } }
        // The answer to the question before may cover this one.
        return try await first { questions.first { $0.id == id }?.answer ?? (covers(tool, unattended: unattended) ? .always : nil) }
    }
}
