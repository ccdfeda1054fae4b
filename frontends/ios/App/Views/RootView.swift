import FFAICore
import SwiftUI

struct RootView: View {
    let app: AppModel

    var body: some View {
        Group {
            if let client = app.client { Home(client: client, navigation: app.navigation).environment(client).id(ObjectIdentifier(client)) } else { SignInView(app: app) }
        }
        .environment(app)
        .onOpenURL { url in if let page = Page(path: url.path) { app.navigation.open(page) } }
    }
}

private struct Home: View {
    let client: Client
    @Bindable var navigation: Navigation

    var body: some View {
        TabView(selection: $navigation.area) {
            ForEach(Area.allCases, id: \.self) { area in
                NavigationStack(path: area == navigation.area ? $navigation.pages : .constant([])) {
                    Group {
                        if area == .settings { SettingsView() } else { ListView(model: ListModel(client: client, area: area)) }
                    }
                    .navigationTitle(area.title)
                    .navigationDestination(for: Page.self) { view(of: $0).id($0).navigationBarTitleDisplayMode(.inline).toolbar(.hidden, for: .tabBar) }
                }
                .tabItem { Label(area.title, systemImage: symbol(of: area)) }
            }
        }
        // Not an alert, which could not be up together with another or with the camera.
        .overlay {
            if let question = client.device.consents.question { ConsentView(question: question, consents: client.device.consents).id(question.id) }
        }
        .task { await mayNotify() }
    }

    @ViewBuilder
    private func view(of page: Page) -> some View {
        switch page {
        case .chat(let thread): ChatView(model: ChatModel(client: client, thread: thread))
        case .task(let id): TaskView(model: TaskModel(client: client, id: id))
        case .artifact(let id): ArtifactView(model: ArtifactModel(client: client, id: id))
        }
    }

    private func symbol(of area: Area) -> String {
        switch area {
        case .chats: "bubble.left.and.bubble.right"
        case .inbox: "tray"
        case .tasks: "checklist"
        case .library: "books.vertical"
        case .settings: "gearshape"
        }
    }
}

private struct SignInView: View {
    let app: AppModel
    @State private var address = ""

    var body: some View {
        VStack(spacing: 16) {
            Text(t("Sign in to FFAI", "登录 FFAI")).font(.title)
            if let approval = app.approval {
                Text(t("Approve this code in your browser, then come back here.", "请在浏览器中批准此代码，然后回到这里。"))
                Text(approval.code).font(.largeTitle.monospaced()).textSelection(.enabled)
                Link(t("Open the browser", "打开浏览器"), destination: approval.page)
                Button(t("Cancel", "取消")) { app.signingIn.cancel() }
            } else {
                TextField(t("Your company's FFAI address", "公司的 FFAI 地址"), text: $address)
                    .textFieldStyle(.roundedBorder).keyboardType(.URL).textInputAutocapitalization(.never).autocorrectionDisabled()
                    .onSubmit { app.signIn(at: address) }
                Problem(app.signingIn.failure)
                Button(t("Continue", "继续")) { app.signIn(at: address) }.buttonStyle(.borderedProminent).disabled(app.signingIn.busy || address.isEmpty)
            }
        }
        .padding(24)
        .onAppear { address = app.lastServer }
    }
}

private struct ConsentView: View {
    let question: Consents.Question
    let consents: Consents

    var body: some View {
        VStack(spacing: 12) {
            Text(question.tool.title).font(.headline)
            Text(question.unattended
                ? t("A task, a schedule or a timer asks to do this on your phone.", "某个任务、定时计划或计时器请求在你的手机上执行此操作。")
                : t("The agent asks to do this on your phone.", "智能体请求在你的手机上执行此操作。"))
            if !question.detail.isEmpty { ScrollView { Code(question.detail) }.frame(maxHeight: 160) }
            Button(t("Allow once", "允许一次")) { consents.answer(question, .once) }
            if question.mayRemember { Button(t("Always allow", "始终允许")) { consents.answer(question, .always) } }
            Button(t("Refuse", "拒绝"), role: .destructive) { consents.answer(question, .refuse) }
        }
        .buttonStyle(.bordered)
        .padding(24)
        .frame(maxWidth: .infinity, maxHeight: .infinity)
        .background(.regularMaterial)
        .accessibilityElement(children: .contain)
        .accessibilityAddTraits(.isModal)
    }
}
