import Foundation
import Testing

@testable import FFAICore

@MainActor @Suite(.serialized)
struct ConversationTests {
    @Test func aSignInCanBeRefusedOutlivesARestartAndEndsOnTheServer() async throws {
        try await staged { stage in
            let app = stage.launch()
            for approve in [false, true] {
                app.signIn(at: stage.made.text("url"))
                let approval = try await first { app.approval }
                #expect(stage.phone.noted.last == "browse " + approval.page.absoluteString)
                try await stage.api("/api/device/answer", #"{"userCode": "\#(approval.code)", "approve": \#(approve)}"#)
                try await until { !app.signingIn.busy }
                #expect(app.signingIn.failure == (approve ? "" : SignInFailed.denied.errorDescription))
            }
            let restarted = stage.launch()
            let client = try #require(restarted.client)
            #expect(client.account.email == stage.made.text("email"))
            #expect(try await stage.chat(client, "Hello").finished().answer == "You said: Hello")
            try await restarted.signOut()
            await #expect { try await client.server.call(DirectoryAPI.DirectoryService.getMe, .init()) } throws: { ($0 as? Refused)?.status == 401 }
            #expect(try FileManager.default.subpathsOfDirectory(atPath: stage.home.path) == ["secrets", "secrets/account"])
            #expect(stage.launch().client == nil)
        }
    }

    @Test func signingInAgainStopsTheEarlierClientAndDeletingTheAppSignsOut() async throws {
        try await staged { stage in
            let earlier = try stage.signedIn()
            try stage.app?.enter(earlier.account)
            #expect(earlier.jobs.allSatisfy { $0.isCancelled })
            stage.kill()
            try earlier.folder.clear()
            #expect(stage.launch().client == nil)
        }
    }

    @Test func aFileIsAttachedReachesTheModelAndOpensAgain() async throws {
        try await staged { stage in
            let client = try stage.signedIn()
            let (chat, words) = (ChatModel(client: client, thread: newDraft()), "茶 " + newID())
            stage.onScreen(chat.follow)
            chat.attach([Picked(name: "库存 a+b&c.txt") { Data(words.utf8) }, Picked(name: "program.bin") { Data([0, 1, 2, 255, 0]) }])
            #expect(!chat.canSend)
            try await until { !chat.attaching.busy }
            #expect(chat.attached.map(\.name) == ["库存 a+b&c.txt"] && chat.attaching.failure.contains("program.bin"))
            let file = try #require(chat.attached.first)
            chat.send()
            #expect(try await chat.finished().answer.contains(words) && chat.attached.isEmpty)
            let opened = try await client.fetch(file)
            #expect(try opened.lastPathComponent == file.name && Data(contentsOf: opened) == Data(words.utf8))
            await #expect { try await client.fetch(ChatFile(id: newID(), name: "gone.txt")) } throws: { ($0 as? Refused)?.status == 404 }
            try await stage.app?.signOut()
            #expect(!FileManager.default.fileExists(atPath: opened.path))
        }
    }

    @Test func aConversationGoesThroughDroppedConnectionsAndAnApproval() async throws {
        try await staged { stage in
            let (item, gate) = (newID(), newID())
            let order = #"{"hold": "\#(gate)", "text": " it.", "calls": [{"tool": "order", "input": {"item": "\#(item)"}}]}"#
            let chat = stage.chat(try stage.signedIn(), try await stage.script(#"{"text": "我来 😀 order"}"#, order, #"{"text": "Ordered."}"#))
            try await until { chat.watch.conversation.runningTurn?.answer == "我来 😀 order" }
            #expect(try await stage.network("offline") > 0)
            try await until { chat.watch.link == .reconnecting }
            try await stage.network("online")
            try await until { chat.watch.link == .live }
            #expect(chat.watch.conversation.runningTurn?.answer == "我来 😀 order")

            try await stage.network("offline")
            try await stage.release(gate)
            try await stage.seen(in: chat.session) { !$0.openRequests.isEmpty }
            try await stage.network("online")
            let card = try await chat.asked()
            #expect(try await stage.reached("calls", with: item).isEmpty)
            card.decide("allow")

            #expect(try await chat.finished().answer == "我来 😀 order it.\n\nOrdered.")
            #expect(try await stage.seen(in: chat.session) { $0.turns.last?.result != nil } == chat.watch.conversation)
            #expect(try await stage.reached("calls", with: item).count == 1)
        }
    }

    @Test func messagesWrittenOfflineArriveOnceAndInOrderThroughARestartAndALostAnswer() async throws {
        try await staged { stage in
            try await stage.network("offline")
            let chat = stage.chat(try stage.signedIn(), "One")
            chat.text = "Two"
            chat.send()
            let restarted = try #require(stage.launch().client)
            #expect(ListModel(client: restarted, area: .chats).rows.map(\.title) == ["One"])

            try await stage.network("deaf")
            try await eventually { try await !stage.elsewhere.call(Sessions.listSessions, .init()).sessions.isEmpty }
            #expect(restarted.outbox.unsent.count == 2)
            let outbox = try #require(stage.launch().client).outbox
            try await stage.network("online")
            try await until { outbox.unsent.isEmpty }
            #expect(try await stage.elsewhere.call(Sessions.listSessions, .init()).sessions.map(\.id) == [outbox.session(of: chat.thread)])
            #expect(try await stage.seen(in: outbox.session(of: chat.thread)) { $0.said.contains("Two") }.said == ["One", "Two"])
        }
    }

    @Test func aRefusedMessageKeepsItsTextAndHoldsUpNoOther() async throws {
        try await staged { stage in
            let client = try stage.signedIn()
            let erased = ChatModel(client: client, thread: newID())
            erased.text = "Lost"
            erased.send()
            #expect(try await stage.chat(client, "Next").finished().answer == "You said: Next")
            let refused = try #require(erased.unsent.first)
            #expect(refused.request.text == "Lost" && refused.refusal?.contains("session") == true)
            await erased.follow()
            #expect(erased.failure.contains("session"))
            erased.discard(refused)
            #expect(erased.unsent.isEmpty)
        }
    }

    @Test func anEndedSessionSignsOutAndWhatIsUnsentGoesToNobodyElse() async throws {
        try await staged { stage in
            let app = stage.launch()
            let ended = Account(server: stage.made.text("url"), key: "no-longer-valid", userId: "somebody")
            try app.enter(ended)
            try app.client?.send(.init(text: "Private"), to: newDraft())
            try await until { app.client == nil }
            try app.enter(ended)
            #expect(app.client?.outbox.unsent.count == 1)
            #expect(try stage.signedIn().outbox.unsent.isEmpty)
        }
    }

    @Test func aQuestionIsAnsweredAndTheChatIsRatedFoundAndErased() async throws {
        try await staged { stage in
            let client = try stage.signedIn()
            let question = calling("AskUserQuestion", #"{"question": "Which?", "options": ["Red", "Green"], "multiple": true}"#)
            let chat = stage.chat(client, try await stage.script(question) + " 茶 a+b&c")
            let card = try await chat.asked()
            #expect(card.heading == "Which?" && !card.can("allow"))
            card.toggle("Green")
            card.words = "Blue"
            card.decide("allow")
            let turn = try await chat.finished()
            #expect(turn.tools.first?.answer?.answers == ["Green", "Blue"])
            chat.rate(turn, "up")
            try await until { chat.watch.conversation.turns[0].rating == "up" && !chat.attempt.busy }

            let list = ListModel(client: client, area: .chats)
            list.query = "茶 a+b&c"
            await list.load()
            try #require(list.rows.first).open()
            #expect(client.navigation.pages == [.chat(thread: chat.session ?? "")])
            chat.erase()
            try await until { !chat.attempt.busy }
            await list.load()
            #expect(list.isEmpty)
        }
    }

    @Test func siriAnswersOrPointsToTheApp() async throws {
        try await staged { stage in
            let client = try stage.signedIn()
            #expect(try await client.ask("Hello", patience: .seconds(80)) == "You said: Hello")
            let order = try await stage.script(calling("order", #"{"item": "tea"}"#))
            #expect(try await client.ask(order, patience: .seconds(80)) == t("This needs your answer in the app.", "这需要你在应用中确认。"))
            try await stage.network("offline")
            _ = try await client.ask("Later", patience: .milliseconds(50))
            #expect(client.outbox.unsent.map(\.request.text) == ["Later"])
        }
    }
}
