package ffai.screens

import androidx.compose.foundation.layout.Box
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.fillMaxSize
import androidx.compose.material.icons.Icons
import androidx.compose.material.icons.filled.CheckCircle
import androidx.compose.material.icons.filled.Home
import androidx.compose.material.icons.filled.Notifications
import androidx.compose.material.icons.filled.Settings
import androidx.compose.material.icons.filled.Star
import androidx.compose.material3.ColorScheme
import androidx.compose.material3.Icon
import androidx.compose.material3.MaterialTheme
import androidx.compose.material3.NavigationBar
import androidx.compose.material3.NavigationBarItem
import androidx.compose.material3.Surface
import androidx.compose.material3.Text
import androidx.compose.runtime.Composable
import androidx.compose.runtime.CompositionLocalProvider
import androidx.compose.runtime.collectAsState
import androidx.compose.runtime.key
import androidx.compose.runtime.saveable.rememberSaveableStateHolder
import androidx.compose.runtime.staticCompositionLocalOf
import androidx.compose.ui.Modifier
import androidx.compose.ui.graphics.ImageBitmap
import ffai.core.App
import ffai.core.Client
import ffai.core.Page

/** What the screens need from the operating system. */
interface Platform {
    fun decode(picture: ByteArray): ImageBitmap?

    fun openSettings()
}

internal val LocalClient = staticCompositionLocalOf<Client> { error("nobody is signed in") }
internal val LocalPlatform = staticCompositionLocalOf<Platform> { error("there is no platform") }

@Composable
fun Root(app: App, platform: Platform, scheme: ColorScheme) = MaterialTheme(scheme) {
    val client = app.client.collectAsState().value
    Surface(Modifier.fillMaxSize()) {
        if (client == null) {
            SignInScreen(app)
        } else {
            CompositionLocalProvider(LocalClient provides client, LocalPlatform provides platform) { key(client) { client.Pages() } }
        }
    }
}

@Composable
private fun Client.Pages() = Column {
    val page = app.navigation.stack.collectAsState().value.last()
    // What was typed on a page is still there on coming back to it.
    val kept = rememberSaveableStateHolder()
    Box(Modifier.weight(1f)) {
        kept.SaveableStateProvider(page.toString()) {
            when (page) {
                Page.Chats -> ChatsScreen()
                Page.Inbox -> InboxScreen()
                Page.Tasks -> TasksScreen()
                Page.Library -> LibraryScreen()
                Page.Settings -> SettingsScreen()
                is Page.Chat -> ChatScreen(page.thread)
                is Page.Task -> TaskScreen(page.id)
                is Page.Artifact -> ArtifactScreen(page.id)
            }
        }
    }
    val tabs = listOf(
        Triple(Page.Chats, t("Chats", "对话"), Icons.Filled.Home),
        Triple(Page.Inbox, t("Inbox", "收件箱"), Icons.Filled.Notifications),
        Triple(Page.Tasks, t("Tasks", "任务"), Icons.Filled.CheckCircle),
        Triple(Page.Library, t("Library", "资料库"), Icons.Filled.Star),
        Triple(Page.Settings, t("Settings", "设置"), Icons.Filled.Settings),
    )
    if (tabs.any { it.first == page }) {
        NavigationBar { for ((tab, name, icon) in tabs) NavigationBarItem(tab == page, { app.navigation.show(tab) }, { Icon(icon, null) }, label = { Text(name) }) }
    }
    device.consents.question.collectAsState().value?.let { key(it) { ConsentDialog(it) } }
}
