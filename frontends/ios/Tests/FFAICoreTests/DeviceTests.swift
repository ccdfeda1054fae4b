import Foundation
import Testing

@testable import FFAICore

private let purpose = #"{"purpose": "To help"}"#
private let onePixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

private struct Devices: Codable { let devices: [TooldispatchAPI.Device] }

private extension Stage {
    func attached() async throws -> Client {
        let client = try signedIn()
        show(true)
        try await until { client.device.online }
        return client
    }

    func listedDevices() async throws -> [String] {
        try await elsewhere.call(Route<[String: String], Devices>(verb: "GET", path: "/api/devices"), [:]).devices.map(\.name)
    }
}

private extension Client {
    func consent(_ answer: Consents.Answer) async throws { device.consents.answer(try await first { device.consents.question }, answer) }
}

private extension ChatModel {
    func outcome() async throws -> Event {
        let turn = try await finished()
        return try #require(turn.tools.first?.result)
    }
}

@MainActor @Suite(.serialized)
struct DeviceTests {
    @Test func aToolRunsOnlyWithConsentWhichCanBeRememberedAndRevoked() async throws {
        try await staged { stage in
            let client = try await stage.attached()
            let message = try await stage.script(calling("Location.get", purpose))
            let refused = stage.chat(client, message)
            #expect(try await first { client.device.consents.question }.detail == "To help")
            try await client.consent(.refuse)
            #expect(try await refused.outcome().isError)
            #expect(stage.phone.noted == [])

            let allowed = stage.chat(client, message)
            try await client.consent(.always)
            #expect(try await allowed.outcome().output.contains("121.5"))
            let restarted = try await stage.attached()
            #expect(try await stage.chat(restarted, message).outcome().output.contains("121.5"))

            try restarted.device.consents.revoke(.location)
            let cancelled = stage.chat(restarted, message)
            try await until { restarted.device.consents.question != nil && cancelled.watch.conversation.runningTurn != nil }
            cancelled.stop()
            try await until { restarted.device.consents.question == nil }
            #expect(stage.phone.noted == ["locate", "locate"])
        }
    }

    @Test func aTaskAsksEachTimeWhateverWasRemembered() async throws {
        try await staged { stage in
            let client = try await stage.attached()
            let message = try await stage.script(calling("Location.get", purpose))
            let chat = stage.chat(client, message)
            try await client.consent(.always)
            _ = try await chat.finished()
            try await stage.api("/api/tasks", #"{"title": "Locate", "prompt": "\#(message)"}"#)
            let question = try await first { client.device.consents.question }
            #expect(question.unattended && !question.mayRemember && stage.phone.noted == ["locate"])
            try await client.consent(.once)
            try await eventually { stage.phone.noted == ["locate", "locate"] }
        }
    }

    @Test func thePhoneAttachesAgainIfAnEarlierAttachmentArrivesLate() async throws {
        try await staged { stage in
            let client = try await stage.attached()
            try await stage.elsewhere.call(TooldispatchAPI.DeviceService.attachDevice, .init(id: client.device.id, name: "Late", surface: "mobile", platform: "ios"))
            try await eventually { try await stage.listedDevices() == [stage.phone.name] }
            try await until { client.device.online }
            #expect(client.deviceFailure == "")
        }
    }

    @Test func aPhotographReachesTheModelOnceThoughTheNetworkFailed() async throws {
        try await staged { stage in
            let client = try await stage.attached()
            stage.phone.photo = { [unowned stage] in
                try await stage.network("offline")
                return try #require(Data(base64Encoded: onePixel))
            }
            let message = try await stage.script(calling("Camera.capture", purpose))
            let chat = stage.chat(client, message)
            try await client.consent(.always)
            try await until { !client.device.online }
            try await stage.network("online")
            #expect(try await chat.outcome().images == 1)
            #expect(try await stage.reached("prompts", with: message).last?.text("images") == "1")
            #expect(stage.phone.noted == ["photograph"] && client.device.consents.remembered.isEmpty)
            try await until { client.device.online }
            stage.show(false)
            try await until { !client.device.online }
        }
    }

    @Test func theClipboardAndNotificationsWork() async throws {
        try await staged { stage in
            let client = try await stage.attached()
            for (tool, input, output) in [("Clipboard.read", "{}", "copied text"), ("Clipboard.write", #"{"text": "茶"}"#, "Copied."), ("Notify.push", #"{"title": "Ready"}"#, "Shown.")] {
                let chat = stage.chat(client, try await stage.script(calling(tool, input)))
                if tool == "Clipboard.write" { try await chat.asked().decide("allow") }
                try await client.consent(.once)
                #expect(try await chat.outcome().output.contains(output))
            }
            #expect(stage.phone.noted == ["write 茶", "notify Ready"])
        }
    }

    @Test func aCallIsNotRunAgainAfterTheAppWasKilledInTheMiddleOfIt() async throws {
        try await staged { stage in
            let client = try await stage.attached()
            stage.phone.photo = { try await first { nil } }
            let chat = stage.chat(client, try await stage.script(calling("Camera.capture", purpose)))
            try await client.consent(.once)
            try await eventually { !stage.phone.noted.isEmpty && chat.session != nil }
            try await stage.network("offline")
            _ = try stage.signedIn()
            try await eventually { try await stage.network("offline") > 0 }
            try await stage.network("online")
            stage.show(true)
            #expect(try await stage.seen(in: chat.session) { $0.turns.last?.result != nil }.turns[0].tools.first?.result?.isError == true)
            #expect(stage.phone.noted == ["photograph"])
        }
    }
}
