import Foundation
#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

/// The server's refusal, in its own words.
public struct Refused: LocalizedError {
    public let status: Int
    public let message: String

    public var errorDescription: String? { message }
    var passing: Bool { status >= 500 || status == 408 || status == 429 }
}

/// FFAI did not answer, and may or may not have the request.
public struct Unreachable: LocalizedError {
    let reason: String

    public var errorDescription: String? { t("The server did not answer", "服务器没有应答") + " (\(reason))" }
}

public struct Server: Sendable {
    /// Without a final slash.
    public let address: String
    var key = ""
    var onSignedOut: @Sendable () async -> Void = {}

    @discardableResult
    public func call<In, Out>(_ route: Route<In, Out>, _ input: In) async throws -> Out { try await decoded(request(route, input)) }

    func upload(name: String, _ content: Data) async throws -> ChatFile {
        struct Stored: Decodable { let attachment: ChatFile }
        var request = try request("PUT", "/api/attachments/content?name=" + escaped(name))
        request.setValue("application/octet-stream", forHTTPHeaderField: "Content-Type")
        request.httpBody = content
        // The server may take two minutes to extract a document's text.
        request.timeoutInterval = 150
        return try await (decoded(request) as Stored).attachment
    }

    func download(_ file: ChatFile) async throws -> Data { try await whole(request("GET", "/api/attachments/\(escaped(file.id))/content")) }

    /// Passes on a stream's events in batches, which are empty for a heartbeat, for as long as `take` returns true.
    func stream<In, Out>(_ route: Route<In, Out>, _ input: In, headers: [String: String] = [:], take: @MainActor ([Event]) -> Bool) async throws {
        var parser = EventParser()
        var request = try request(route, input)
        headers.forEach { request.setValue($1, forHTTPHeaderField: $0) }
        try await read(request) { await take(try parser.feed($0)) }
    }

    private func decoded<Out: Decodable>(_ request: URLRequest) async throws -> Out {
        let body = try await whole(request)
        guard let answer = try? JSONDecoder().decode(Out.self, from: body) else { throw Unreachable(reason: "the answer is not FFAI's") }
        return answer
    }

    private func whole(_ request: URLRequest) async throws -> Data {
        var body = Data()
        try await read(request) { body += $0; return true }
        return body
    }

    private func read(_ request: URLRequest, take: (Data) async throws -> Bool) async throws {
        try Task.checkCancellation()
        var failure: (status: Int, body: Data)?
        for try await (status, bytes) in Transport.send(request) {
            try Task.checkCancellation()
            if !(200..<300).contains(status) {
                failure = (status, (failure?.body ?? Data()) + bytes)
            } else if try await !take(bytes) {
                return
            }
        }
        try Task.checkCancellation()
        guard let (status, body) = failure else { return }
        // What a proxy or a captive portal says is no refusal: the server may yet take the request.
        let message = JSON(parsing: String(decoding: body, as: UTF8.self))?.text("message") ?? ""
        if message.isEmpty && status != 413 { throw Unreachable(reason: "HTTP \(status)") }
        if status == 401 { await onSignedOut() }
        throw Refused(status: status, message: message.isEmpty ? "HTTP \(status)" : message)
    }

    private func request<In, Out>(_ route: Route<In, Out>, _ input: In) throws -> URLRequest {
        var fields = JSON(parsing: String(decoding: try JSONEncoder().encode(input), as: UTF8.self)) ?? .object([])
        var target = ""
        for part in route.path.split(separator: "/") {
            let name = part.hasPrefix("{") ? String(part.dropFirst().dropLast()) : nil
            target += "/" + (name.map { escaped(fields.text($0)) } ?? String(part))
            if let name { fields[name] = nil }
        }
        let hasBody = route.verb != "GET" && route.verb != "DELETE"
        if !hasBody, !fields.members.isEmpty {
            target += "?" + fields.members.flatMap { field in (field.value.elements ?? [field.value]).map { field.key + "=" + escaped($0.plain) } }.joined(separator: "&")
        }
        var request = try request(route.verb, target)
        if hasBody {
            request.setValue("application/json", forHTTPHeaderField: "Content-Type")
            request.httpBody = Data(fields.encoded.utf8)
        }
        return request
    }

    private func request(_ verb: String, _ target: String) throws -> URLRequest {
        guard let url = URL(string: address + target) else { throw SignInFailed.address }
        // A stream is written to every 10 seconds and a poll ends after 20, so a longer silence is a dead connection.
        var request = URLRequest(url: url, timeoutInterval: 30)
        request.httpMethod = verb
        if !key.isEmpty { request.setValue("Bearer " + key, forHTTPHeaderField: "Authorization") }
        return request
    }
}

private func escaped(_ text: String) -> String {
    text.addingPercentEncoding(withAllowedCharacters: CharacterSet(charactersIn: "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_")) ?? ""
}
